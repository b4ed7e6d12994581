#include "pairing/pair_list.h"

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "base/file.h"

namespace tiepoint {
namespace {

constexpr std::string_view kSeparators = " \t,;";

std::vector<std::string> SplitNames(std::string_view line) {
  std::vector<std::string> names;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(kSeparators), line.size()));
    if (line.empty() || line.front() == '#') return names;
    const bool quoted = line.front() == '"';
    const std::size_t end = quoted ? line.find('"', 1) : line.find_first_of(kSeparators);
    if (quoted && end == std::string_view::npos) throw Error("a quote is not closed");
    names.emplace_back(quoted ? line.substr(1, end - 1) : line.substr(0, end));
    line.remove_prefix(std::min(quoted ? end + 1 : end, line.size()));
  }
}

}  // namespace

PairList::PairList(const std::filesystem::path& file) : file_(file) {
  int number = 0;
  try {
    for (const std::string& line : ReadLines(file)) {
      ++number;
      const std::vector<std::string> names = SplitNames(line);
      if (names.empty()) continue;
      if (names.size() != 2) {
        Fail("expected two image names but found {}; put a name with a space or comma in quotes",
             names.size());
      }
      entries_.push_back({number, names[0], names[1]});
    }
  } catch (const Error& error) {
    Fail("{}{}: {}", file_, number > 0 ? fmt::format(":{}", number) : "", error.what());
  }
  if (entries_.empty()) Fail("{}: it lists no pairs", file_);
}

std::vector<IndexPair> PairList::Resolve(std::span<const std::string> names) const {
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < names.size(); ++i) places.emplace(names[i], i);

  std::vector<IndexPair> pairs;
  for (const Entry& entry : entries_) {
    const auto place_of = [&](const std::string& name) {
      if (places.contains(name)) return places[name];
      std::string portable = name;
      std::ranges::replace(portable, '\\', '/');
      const auto found = places.find(std::filesystem::path(portable).lexically_normal());
      if (found == places.end()) Fail("{}:{}: no image is named \"{}\"", file_, entry.line, name);
      return found->second;
    };
    const IndexPair pair{place_of(entry.first), place_of(entry.second)};
    // Retrieval tools often list an image as its own nearest neighbour.
    if (pair.first != pair.second) pairs.push_back(pair);
  }
  return pairs;
}

}  // namespace tiepoint
