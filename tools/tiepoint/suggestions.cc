#include "suggestions.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>

#include "command_options.h"

namespace tiepoint::cli {
namespace {

// A name is suggested if at most one letter in this many is wrong.
constexpr std::size_t kLettersPerEdit = 3;

// Returns the optimal string alignment distance: Levenshtein's, with a swap of neighbouring letters
// counted as one edit.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector distances(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& distance = distances[i][j];
      distance = i + j;
      if (i == 0 || j == 0) continue;
      distance = std::min({distances[i - 1][j] + 1, distances[i][j - 1] + 1,
                           distances[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        distance = std::min(distance, distances[i - 2][j - 2] + 1);
    }
  }
  return distances.back().back();
}

// Suggests the names that need the fewest edits. An abbreviation of a name counts as one edit.
std::string SuggestNearest(std::string_view typed, const std::vector<std::string>& names,
                           std::string_view prefix) {
  const std::string lower_case = boost::to_lower_copy(std::string(typed));
  std::map<std::size_t, std::vector<std::string>> names_by_edits;
  for (const std::string& name : names) {
    if (typed.size() > 2 * name.size()) continue;
    const bool is_abbreviation = typed.size() >= kLettersPerEdit && name.starts_with(lower_case);
    const std::size_t edits = is_abbreviation ? 1 : EditDistance(lower_case, name);
    if (edits * kLettersPerEdit <= name.size())
      names_by_edits[edits].push_back(fmt::format("{}{}", prefix, name));
  }
  if (names_by_edits.empty()) return "";
  return fmt::format("; did you mean {}?", fmt::join(names_by_edits.begin()->second, " or "));
}

std::vector<std::string> SpellingsOfOptions(const Subcommand& subcommand) {
  std::vector<std::string> spellings;
  for (const CommandOption& option : OptionsOf(subcommand))
    std::ranges::move(option.Spellings(), std::back_inserter(spellings));
  return spellings;
}

}  // namespace

std::string SuggestCommand(std::string_view typed) {
  std::vector<std::string> names;
  for (const Subcommand& subcommand : Subcommands()) names.emplace_back(subcommand.name);
  return SuggestNearest(typed, names, "");
}

std::string SuggestOption(std::string_view typed, const Subcommand& subcommand) {
  const std::vector<std::string> spellings = SpellingsOfOptions(subcommand);
  // The name is right if it only lacks its second dash.
  if (std::ranges::count(spellings, typed) > 0) return fmt::format("; did you mean --{}?", typed);
  std::vector<std::string_view> takers;
  for (const Subcommand& other : Subcommands()) {
    if (std::ranges::count(SpellingsOfOptions(other), typed) > 0) takers.push_back(other.name);
  }
  if (!takers.empty()) return fmt::format("; it belongs to `{}`", fmt::join(takers, "`, `"));
  return SuggestNearest(typed, spellings, "--");
}

}  // namespace tiepoint::cli
