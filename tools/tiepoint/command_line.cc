#include "command_line.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/program_options/parsers.hpp>
#include <boost/program_options/variables_map.hpp>

#include "base/fail.h"
#include "base/multiline_error.h"
#include "command_options.h"
#include "config_file.h"
#include "help.h"
#include "pipeline/request/request_options.h"
#include "suggestions.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

const Subcommand& SubcommandNamed(std::string_view name) {
  const auto subcommand = std::ranges::find(Subcommands(), name, &Subcommand::name);
  if (subcommand != Subcommands().end()) return *subcommand;
  const std::string suggestion = SuggestCommand(name);
  Fail<UsageError>("\"{}\" is not a command{}", name,
                   suggestion.empty() ? "; see `tiepoint --help`" : suggestion);
}

// Returns the given options as the library takes them, with "true" or "false" for a switch. Those
// that concern only the program, such as `--json`, are left out.
OptionValues ToOptionValues(const po::options_description& options,
                            const po::variables_map& given) {
  OptionValues values;
  for (const auto& [name, value] : given) {
    if (name == "json" || name == "quiet" || name == "config") continue;
    if (name == "reset") {
      values[name] = fmt::to_string(fmt::join(value.as<std::vector<std::string>>(), ","));
    } else if (options.find(name, /*approx=*/false).semantic()->max_tokens() > 0) {
      values[name] = value.as<std::string>();
    } else {
      const bool is_off = name.starts_with("no-");
      const std::string switch_name = is_off ? name.substr(3) : name;
      if (!values.emplace(switch_name, is_off ? "false" : "true").second)
        Fail<UsageError>("--{0} and --no-{0} contradict each other", switch_name);
    }
  }
  return values;
}

// Stores a job's positional arguments in the fields of the request that they stand for.
void SetPathsFromPositionalArguments(const std::vector<std::string>& arguments,
                                     JobRequest& request) {
  if (request.command == Command::kMerge) {
    request.database = arguments.front();
    request.shards.assign(arguments.begin() + 1, arguments.end());
    return;
  }
  request.database = arguments.back();
  if (arguments.size() != 2) return;
  if (request.command == Command::kImport) {
    request.source.folder = arguments[0];
  } else {
    request.photos = arguments[0];
  }
}

ParsedCommandLine CommandThatPrints(std::string text) {
  ParsedCommandLine invocation;
  invocation.text = std::move(text);
  return invocation;
}

// Boost would take the next option for a forgotten value. One that follows "=" may start so.
void RequireValuesThatAreNoOptions(const po::parsed_options& parsed) {
  for (const po::option& option : parsed.options) {
    const std::vector<std::string>& words = option.original_tokens;
    if (words.size() == 2 && words[1].starts_with("--"))
      Fail<UsageError>("{} needs a value, but {} follows it", words[0], words[1]);
  }
}

ParsedCommandLine ParseSubcommand(const Subcommand& subcommand,
                                  const std::vector<std::string>& words) {
  const po::options_description options = ParserOptionsOf(subcommand);
  // Abbreviations are refused, since a new option could make one ambiguous and break a script.
  const po::parsed_options parsed =
      po::command_line_parser(words)
          .options(options)
          .style(po::command_line_style::unix_style ^ po::command_line_style::allow_guessing)
          .run();
  po::variables_map given;
  po::store(parsed, given);
  if (given.contains("help")) return CommandThatPrints(HelpOf(subcommand));
  RequireValuesThatAreNoOptions(parsed);

  if (given.contains("config")) {
    AddOptionsFromConfigFile(given["config"].as<std::string>(), ParserOptionsOf(SubcommandRun()),
                             options, given);
  }

  std::vector<std::string> arguments =
      po::collect_unrecognized(parsed.options, po::include_positional);
  if (arguments.size() < subcommand.min_arguments || arguments.size() > subcommand.max_arguments ||
      std::ranges::count(arguments, "") > 0) {
    throw UsageError(UsageOf(subcommand));
  }
  ParsedCommandLine invocation;
  invocation.action = subcommand.action;
  invocation.json = given.contains("json");
  invocation.quiet = given.contains("quiet");
  if (subcommand.action == ProgramAction::kInfo) {
    invocation.request.database = arguments.front();
    invocation.image_names.assign(arguments.begin() + 1, arguments.end());
  } else if (subcommand.action == ProgramAction::kAlign) {
    invocation.align_request = {arguments[0], arguments[1]};
    SetOptions(ToOptionValues(options, given), invocation.align_request);
  } else if (subcommand.action == ProgramAction::kLocalize) {
    invocation.localize_request = {arguments[0], {arguments.begin() + 1, arguments.end()}};
    SetOptions(ToOptionValues(options, given), invocation.localize_request);
  } else if (subcommand.action == ProgramAction::kExport) {
    invocation.export_request.database = arguments[0];
    invocation.export_request.out = arguments[1];
    SetOptions(ToOptionValues(options, given), invocation.export_request);
  } else if (subcommand.action == ProgramAction::kReport) {
    invocation.report_request = {arguments[0], arguments.size() > 1 ? arguments[1] : ""};
    SetOptions(ToOptionValues(options, given), invocation.report_request);
  } else if (subcommand.action == ProgramAction::kJob) {
    invocation.request.command = subcommand.command;
    invocation.names_next_command = subcommand.command == Command::kRun;
    SetPathsFromPositionalArguments(arguments, invocation.request);
    SetOptions(ToOptionValues(options, given), invocation.request);
  }
  return invocation;
}

}  // namespace

ParsedCommandLine ParseCommandLine(const std::vector<std::string>& words) {
  if (words.empty())
    throw MultilineError<UsageError>("a command is needed", "\n\n" + HelpOfProgram());
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    const bool names_command = words.size() > 1 && !words[1].starts_with('-') && words[1] != "help";
    return CommandThatPrints(names_command ? HelpOf(SubcommandNamed(words[1])) : HelpOfProgram());
  }
  if (words[0] == "--version") return CommandThatPrints("tiepoint " TIEPOINT_VERSION "\n");
  const Subcommand& subcommand = SubcommandNamed(words[0]);
  const std::string see_help = fmt::format("; see `tiepoint {} --help`", subcommand.name);
  try {
    return ParseSubcommand(subcommand, {words.begin() + 1, words.end()});
  } catch (const po::unknown_option& error) {
    const std::string word = error.get_option_name();
    const std::string typed = word.substr(0, word.find('='));
    const std::string suggestion =
        SuggestOption(boost::trim_left_copy_if(typed, boost::is_any_of("-")), subcommand);
    Fail<UsageError>("{} is not an option of `{}`{}", typed, subcommand.name,
                     suggestion.empty() ? see_help : suggestion);
  } catch (const po::error& error) {
    Fail<UsageError>("{}{}", error.what(), see_help);
  }
}

}  // namespace tiepoint::cli
