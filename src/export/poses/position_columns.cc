#include "export/poses/position_columns.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace tiepoint {
namespace {

// A column's words, from the surest to the least sure. Each list has blanks about every word.
using WordsOfColumn = std::array<std::string_view, 3>;
constexpr std::array<WordsOfColumn, 4> kWordsOfPositionColumns{
    {{" name filename imagename label ", " file path ", " image photo img "},
     {" x ", " easting east ", " e "},
     {" y ", " northing north ", " n "},
     {" z ", " altitude alt elevation height up ", " h u "}}};
// These words make a title that of something else, as in "X error".
constexpr std::string_view kWordsOfOtherColumns =
    " error err accuracy acc sigma std est estimated rot rotation q quat vel velocity width ";
constexpr std::string_view kWordsOfDegrees = " latitude lat longitude lon lng ";

bool HasAnyWord(const std::string& title, std::string_view words) {
  const std::string lower = boost::to_lower_copy(title);
  return std::ranges::any_of(SplitWords(lower, " #/_-.()[]"), [&](const TextWord& word) {
    return words.find(fmt::format(" {} ", word.text)) != words.npos;
  });
}

// Returns the columns whose titles have the surest word that any has.
std::vector<std::size_t> BestColumnsFor(const WordsOfColumn& ranked,
                                        std::span<const std::string> titles) {
  std::vector<std::size_t> best;
  for (const std::string_view words : ranked) {
    for (std::size_t column = 0; column < titles.size(); ++column) {
      if (HasAnyWord(titles[column], words) && !HasAnyWord(titles[column], kWordsOfOtherColumns))
        best.push_back(column);
    }
    if (!best.empty()) break;
  }
  return best;
}

}  // namespace

std::optional<PositionColumns> ColumnsInHeader(std::span<const std::string> titles) {
  std::array<std::vector<std::size_t>, 4> best;
  for (std::size_t i = 0; i < best.size(); ++i)
    best[i] = BestColumnsFor(kWordsOfPositionColumns[i], titles);
  if (titles.size() < best.size() || best[3].empty()) return std::nullopt;
  // Degrees may stand beside Cartesian coordinates, but not in their place.
  const auto is_of_degrees = [](const std::string& title) {
    return HasAnyWord(title, kWordsOfDegrees);
  };
  if (best[1].empty() ? std::ranges::any_of(titles, is_of_degrees)
                      : is_of_degrees(titles[best[1][0]]))
    Fail("latitude and longitude are no Cartesian coordinates; convert them, as to UTM");
  if (best[1].empty() || best[2].empty()) return std::nullopt;
  // The name's column may have any title if it is the first.
  if (best[0].empty()) best[0] = {0};
  const PositionColumns columns{best[0][0], best[1][0], best[2][0], best[3][0]};
  if (std::set(columns.begin(), columns.end()).size() < columns.size()) return std::nullopt;
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (best[i].size() == 1) continue;
    Fail(R"("{}" and "{}" could both be the column of {}; rename one)", titles[best[i][0]],
         titles[best[i][1]], std::array{"the name", "x", "y", "z"}[i]);
  }
  return columns;
}

}  // namespace tiepoint
