#include "config_file.h"

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "command_line.h"
#include "pipeline/option_table.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

constexpr std::string_view kBlanks = " \t";

struct ConfigEntry {
  std::size_t line;
  std::string name;   // As on the command line, less the dashes before it.
  std::string value;  // Empty if the line has none.
};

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

std::vector<ConfigEntry> ParseConfig(const std::string& file_name,
                                     const std::vector<std::string>& lines) {
  std::vector<ConfigEntry> entries;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    // Text pasted from a web page has no-break spaces.
    std::string line = lines[i];
    boost::replace_all(line, "\u00A0", " ");
    const std::vector<Word> words = SplitWords(line, kBlanks);
    if (words.empty() || BeginsComment(words[0]) || words[0].typed.starts_with('[')) continue;
    std::string_view rest(words[0].typed.begin(), words.back().typed.end());
    rest.remove_prefix(std::min(rest.find_first_not_of('-'), rest.size()));
    std::string name(rest.substr(0, rest.find_first_of(" \t=:")));
    rest.remove_prefix(std::min(rest.find_first_not_of(kBlanks, name.size()), rest.size()));
    if (rest.starts_with('=') || rest.starts_with(':')) rest.remove_prefix(1);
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

std::string Negated(const std::string& name) {
  return name.starts_with("no-") ? name.substr(3) : "no-" + name;
}

bool IsOn(const ConfigEntry& entry) {
  const std::string word = boost::to_lower_copy(entry.value);
  const auto is_among = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  };
  if (is_among({"", "true", "yes", "on", "1"})) return true;
  Require(is_among({"false", "no", "off", "0"}), entry.name, entry.value, "true or false");
  return false;
}

// As the command line would have it, or nothing for a switch that is off and has no "no-" form.
std::optional<po::option> OptionFrom(const ConfigEntry& entry, const po::options_description& known,
                                     const std::filesystem::path& folder) {
  const po::option_description* found = known.find_nothrow(entry.name, false);
  if (found == nullptr || entry.name == "config" || entry.name == "help")
    Fail<OptionError>("\"{}\" is not an option", entry.name);
  if (found->semantic()->max_tokens() == 0) {
    const std::string name = IsOn(entry) ? entry.name : Negated(entry.name);
    if (known.find_nothrow(name, false) == nullptr) return std::nullopt;
    return po::option(name, {});
  }
  const auto spec = std::ranges::find(OptionTable(), entry.name, &OptionSpec::name);
  const bool is_stored = spec != OptionTable().end();
  if (entry.name == "pair-list" || (is_stored && spec->is_path && !entry.value.empty())) {
    std::string path = entry.value;
    std::ranges::replace(path, '\\', '/');
    return po::option(entry.name, {folder / path});
  }
  if (is_stored) ValidateGiven({{entry.name, entry.value}});
  return po::option(entry.name, {entry.value});
}

bool IsOverridden(const std::string& name, const po::variables_map& typed) {
  const auto is_reset = [&](const std::string& spelling) {
    return typed.contains("reset") &&
           std::ranges::count(typed["reset"].as<std::vector<std::string>>(), spelling) > 0;
  };
  return typed.contains(name) || typed.contains(Negated(name)) || is_reset(name) ||
         is_reset(Negated(name));
}

}  // namespace

void AddConfig(const std::filesystem::path& file, const po::options_description& known,
               const po::options_description& options, po::variables_map& given) {
  std::vector<std::string> lines;
  try {
    lines = ReadLines(file);
  } catch (const Error& error) {
    Fail<UsageError>("{}: {}", file.string(), error.what());
  }
  const po::variables_map typed = given;
  for (const ConfigEntry& entry : ParseConfig(file, lines)) {
    try {
      const std::optional<po::option> option = OptionFrom(entry, known, file.parent_path());
      if (!option || IsOverridden(entry.name, typed)) continue;
      if (options.find_nothrow(option->string_key, false) == nullptr) continue;
      po::parsed_options parsed(&options);
      parsed.options = {*option};
      po::store(parsed, given);
    } catch (const std::exception& error) {
      Fail<UsageError>("{}:{}: {}", file.string(), entry.line, error.what());
    }
  }
}

}  // namespace tiepoint::cli
