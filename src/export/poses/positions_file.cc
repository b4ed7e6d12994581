// The first line that reads as a header or as a position settles the separator. Lines before it
// that cannot be rows of the table are its title.

#include "export/poses/positions_file.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/tokenizer.hpp>
#include <cmath>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"
#include "export/poses/known_pose.h"
#include "export/poses/position_columns.h"

namespace tiepoint {
namespace {

using TableCells = std::vector<std::string>;

constexpr std::uint64_t kMaxPositionsFileBytes = 256 * kMebibyte;
constexpr std::size_t kMaxTitleLinesOfPositions = 20;
constexpr char kBlankSeparator = ' ';
// A comma comes last, since it may also be the decimal mark.
constexpr std::array kSeparatorsOfPositions{';', '\t', '|', kBlankSeparator, ','};

// Runs of blanks are one separator, but any other separator may leave a cell empty.
TableCells SplitIntoCells(std::string_view line, char separator) {
  TableCells cells;
  if (separator == kBlankSeparator) {
    for (const TextWord& word : SplitWords(line, " \t")) cells.emplace_back(word.text);
    return cells;
  }
  using Rule = boost::escaped_list_separator<char>;
  const std::string text(line);
  for (const std::string& cell : boost::tokenizer<Rule>(text, Rule("", {separator}, "\"")))
    cells.push_back(boost::trim_copy(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<double> CoordinateIn(std::string cell) {
  std::ranges::replace(cell, ',', '.');
  boost::replace_first(cell, "−", "-");
  const std::optional<double> value =
      ParseNumber<double>(boost::trim_left_copy_if(cell, boost::is_any_of("+")));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool EndsWithThreeCoordinates(const TableCells& cells) {
  return cells.size() >= 4 &&
         std::ranges::all_of(std::span(cells).last(3), [](const std::string& cell) {
           return CoordinateIn(cell).has_value();
         });
}

// A name may hold a '#' too, so one begins a comment only after three numbers.
std::string_view WithoutTrailingComment(std::string_view line) {
  const std::size_t mark = line.rfind('#');
  if (mark == line.npos) return line;
  const std::vector<TextWord> words = SplitWords(line.substr(0, mark), " \t,;|");
  const auto is_number = [](const TextWord& word) {
    return CoordinateIn(std::string(word.text)).has_value();
  };
  const bool is_comment =
      words.size() > 3 && std::ranges::all_of(std::span(words).last(3), is_number);
  return is_comment ? line.substr(0, mark) : line;
}

class PositionsTable {
 public:
  void ReadLine(std::string_view line) {
    if (line.find_first_not_of(" \t,;\"") == line.npos) return;
    if (positions_.empty() && ReadHeader(line)) return;
    if (line[line.find_first_not_of(" \t")] == '#') return;
    line = WithoutTrailingComment(line);
    if (!separator_ && !ChooseSeparator(line)) return;
    const char separator = separator_.value_or(kBlankSeparator);
    AddRow(SplitIntoCells(line, separator), line.find(separator) != line.npos);
  }

  std::vector<KnownPosition> TakePositions() { return std::move(positions_); }

 private:
  bool ReadHeader(std::string_view line) {
    // Blanks come last here, since a title may hold some.
    for (const char separator : {';', '\t', '|', ',', kBlankSeparator}) {
      TableCells cells = SplitIntoCells(line, separator);
      if (!cells.empty() && cells[0] == "#") cells.erase(cells.begin());
      const auto is_number = [](const std::string& cell) { return CoordinateIn(cell).has_value(); };
      if (std::ranges::any_of(cells, is_number)) continue;
      const std::optional<PositionColumns> columns = ColumnsInHeader(cells);
      if (!columns) continue;
      columns_ = *columns;
      header_size_ = cells.size();
      // A comment may name the columns in another style than the rows have.
      separator_.reset();
      if (line[line.find_first_not_of(" \t")] != '#' || header_size_ > 4) separator_ = separator;
      return true;
    }
    return false;
  }

  // Returns false if the line is part of a title.
  bool ChooseSeparator(std::string_view line) {
    for (const char separator : kSeparatorsOfPositions) {
      const TableCells cells = SplitIntoCells(line, separator);
      if (columns_ == kUsualColumns ? !EndsWithThreeCoordinates(cells)
                                    : cells.size() != header_size_)
        continue;
      separator_ = separator;
      return true;
    }
    const auto numbers =
        std::ranges::count_if(SplitWords(line, " \t,;|"), [](const TextWord& word) {
          return ParseNumber<double>(word.text).has_value() &&
                 word.text.find('.') != word.text.npos;
        });
    if (numbers >= 2 || ++title_lines_ > kMaxTitleLinesOfPositions) FailAsNoPosition();
    return false;
  }

  void AddRow(TableCells cells, bool has_separator) {
    if (separator_ == kBlankSeparator && columns_[0] == 0) JoinWordsOfName(cells);
    if (cells.size() > header_size_) {
      Fail(
          "it has {} columns, and not {}; a header must say which are x, y and z, as in "
          "name,x,y,z,accuracy",
          cells.size(), header_size_);
    }
    cells.resize(header_size_);
    const auto is_empty = [&](std::size_t column) { return cells[column].empty(); };
    // A spreadsheet leaves the cells of a photo without a position empty.
    if (has_separator && std::ranges::all_of(std::span(columns_).last(3), is_empty)) return;
    if (std::ranges::any_of(columns_, is_empty)) FailAsNoPosition();
    if (positions_.size() == kMaxKnownPoses)
      Fail("it is over the limit of {} positions", kMaxKnownPoses);
    positions_.push_back({cells[columns_[0]],
                          {ReadCoordinate(cells[columns_[1]]), ReadCoordinate(cells[columns_[2]]),
                           ReadCoordinate(cells[columns_[3]])}});
  }

  // A name with blanks needs no quotes, unless its last word is a number.
  void JoinWordsOfName(TableCells& cells) const {
    if (cells.size() <= header_size_) return;
    const auto end = cells.end() - static_cast<std::ptrdiff_t>(header_size_ - 1);
    if (CoordinateIn(*(end - 1))) return;
    cells[0] = fmt::to_string(fmt::join(cells.begin(), end, " "));
    cells.erase(cells.begin() + 1, end);
  }

  // A table that has both marks may use one of them to group thousands.
  double ReadCoordinate(const std::string& cell) {
    const std::optional<double> value = CoordinateIn(cell);
    if (!value) Fail("\"{}\" is not a number such as 1234.5", cell);
    const std::size_t mark = cell.find_first_of(".,");
    if (mark == cell.npos) return *value;
    if (decimal_mark_.value_or(cell[mark]) != cell[mark])
      Fail("\"{}\" has another decimal mark than the numbers before it", cell);
    decimal_mark_ = cell[mark];
    return *value;
  }

  [[noreturn]] static void FailAsNoPosition() { Fail("expected a name, x, y and z"); }

  static constexpr PositionColumns kUsualColumns{0, 1, 2, 3};
  PositionColumns columns_ = kUsualColumns;
  std::size_t header_size_ = 4;
  std::optional<char> separator_;
  std::optional<char> decimal_mark_;
  std::size_t title_lines_ = 0;
  std::vector<KnownPosition> positions_;
};

}  // namespace

std::vector<KnownPosition> ReadPositionsFile(const std::filesystem::path& file) {
  PositionsTable table;
  ForEachLine(file, kMaxPositionsFileBytes,
              [&](std::string_view line, std::size_t /*number*/) { table.ReadLine(line); });
  std::vector<KnownPosition> positions = table.TakePositions();
  if (positions.empty()) Fail("{}: it holds no line of a name, x, y and z", file.string());
  return positions;
}

}  // namespace tiepoint
