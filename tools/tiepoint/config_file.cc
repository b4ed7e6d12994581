#include "config_file.h"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options/parsers.hpp>

#include "base/fail.h"
#include "command_line.h"
#include "ini_file.h"
#include "pipeline/request/request_options.h"
#include "suggestions.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

// Returns the file's entries, with their names spelt as on the command line: in lower case and with
// dashes. Throws if a name appears twice.
std::vector<IniEntry> ReadConfig(const std::filesystem::path& file) {
  std::vector<IniEntry> entries = ReadIni(file);
  std::map<std::string, std::size_t> lines;
  for (IniEntry& entry : entries) {
    boost::to_lower(entry.name);
    std::ranges::replace(entry.name, '_', '-');
    if (lines.emplace(entry.name, entry.line_number).second) continue;
    Fail<UsageError>("{}:{}: {} was given on line {} already", file.string(), entry.line_number,
                     entry.name, lines[entry.name]);
  }
  return entries;
}

// Returns the option that has exactly this name, or null.
const po::option_description* FindOption(const po::options_description& options,
                                         const std::string& name) {
  return options.find_nothrow(name, /*approx=*/false);
}

// Returns the opposite of a switch: "no-guided" for "guided", and "guided" for "no-guided".
std::string OppositeSwitchName(const std::string& name) {
  return name.starts_with("no-") ? name.substr(3) : "no-" + name;
}

// Checks an entry and converts it to a command-line option, with a relative path starting from
// `folder`. Returns nothing for a switch that is off and has no "no-" form.
std::optional<po::option> OptionFromIniEntry(const IniEntry& entry,
                                             const po::options_description& known,
                                             const std::filesystem::path& folder) {
  const po::option_description* found = FindOption(known, entry.name);
  if (found == nullptr || entry.name == "config" || entry.name == "help") {
    Fail<OptionError>("\"{}\" is not an option of `run`{}", entry.name,
                      found == nullptr ? SuggestOption(entry.name, SubcommandRun()) : "");
  }
  if (found->semantic()->max_tokens() == 0) {
    const std::string name =
        ParseBool(entry.name, entry.value) ? entry.name : OppositeSwitchName(entry.name);
    if (FindOption(known, name) == nullptr) return std::nullopt;
    return po::option(name, {});
  }
  const bool is_path = entry.name == "model" || IsPathOption(entry.name);
  if (entry.name == "pair-list" || (is_path && !entry.value.empty())) {
    std::string path = entry.value;
    std::ranges::replace(path, '\\', '/');
    return po::option(entry.name, {folder / path});
  }
  // The value is checked here, so that an error can name its line.
  JobRequest scratch;
  SetOptions({{entry.name, entry.value}}, scratch);
  return po::option(entry.name, {entry.value});
}

// Tells whether the command line sets or resets the option, under its name or its opposite's.
bool IsSetOrResetOnCommandLine(const std::string& name, const po::variables_map& command_line) {
  const auto is_reset = [&](const std::string& spelling) {
    return command_line.contains("reset") &&
           std::ranges::count(command_line["reset"].as<std::vector<std::string>>(), spelling) > 0;
  };
  return command_line.contains(name) || command_line.contains(OppositeSwitchName(name)) ||
         is_reset(name) || is_reset(OppositeSwitchName(name));
}

}  // namespace

void AddOptionsFromConfigFile(const std::filesystem::path& file,
                              const po::options_description& known,
                              const po::options_description& options, po::variables_map& given) {
  const po::variables_map command_line = given;
  for (const IniEntry& entry : ReadConfig(file)) {
    try {
      const std::optional<po::option> option = OptionFromIniEntry(entry, known, file.parent_path());
      if (!option || IsSetOrResetOnCommandLine(entry.name, command_line)) continue;
      if (FindOption(options, option->string_key) == nullptr) continue;
      if (entry.name == "reset" && FindOption(options, entry.value) == nullptr) continue;
      po::parsed_options parsed(&options);
      parsed.options = {*option};
      po::store(parsed, given);
    } catch (const std::exception& error) {
      Fail<UsageError>("{}:{}: {}", file.string(), entry.line_number, error.what());
    }
  }
}

}  // namespace tiepoint::cli
