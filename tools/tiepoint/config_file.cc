#include "config_file.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "command_line.h"

namespace tiepoint::cli {
namespace {

constexpr std::string_view kBlanks = " \t";

bool BeginsComment(const Word& word) {
  return word.typed.starts_with('#') || word.typed.starts_with(';');
}

// A bare value may have blanks in it, as paths and lists of numbers do.
std::string ValueOf(std::string_view text) {
  const std::vector<Word> words = SplitWords(text, kBlanks);
  const auto end = std::ranges::find_if(words, BeginsComment);
  if (end - words.begin() <= 1) return end == words.begin() ? "" : std::string(words[0].text);
  return {words.front().typed.begin(), (end - 1)->typed.end()};
}

}  // namespace

std::vector<ConfigEntry> ParseConfig(const std::string& file_name,
                                     const std::vector<std::string>& lines) {
  std::vector<ConfigEntry> entries;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    // Text pasted from a web page has no-break spaces.
    const std::string line = boost::replace_all_copy(lines[i], "\u00A0", " ");
    const std::vector<Word> words = SplitWords(line, kBlanks);
    if (words.empty() || BeginsComment(words[0]) || words[0].typed.starts_with('[')) continue;
    std::string_view rest(words[0].typed.begin(), words.back().typed.end());
    std::string name(rest.substr(0, rest.find_first_of(" \t=:")));
    rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks, name.size()), rest.size()));
    if (rest.starts_with('=') || rest.starts_with(':')) rest.remove_prefix(1);
    boost::trim_left_if(name, boost::is_any_of("-"));
    boost::to_lower(name);
    std::ranges::replace(name, '_', '-');

    const auto earlier = std::ranges::find(entries, name, &ConfigEntry::name);
    if (earlier != entries.end()) {
      Fail<UsageError>("{}:{}: {} was given on line {} already", file_name, i + 1, name,
                       earlier->line);
    }
    entries.push_back({i + 1, name, ValueOf(rest)});
  }
  return entries;
}

}  // namespace tiepoint::cli
