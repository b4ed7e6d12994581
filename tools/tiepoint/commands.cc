#include "commands.h"

#include <fmt/format.h>

#include <array>
#include <boost/program_options/value_semantic.hpp>

#include "base/feature_types.h"
#include "pipeline/request/request_options.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpTextWidthColumns = 100;

// clang-format off
constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"run", "IMAGES DATABASE", "all stages, for a folder or a video; does only what is due",
     ProgramAction::kJob, Command::kRun, 2, 2},
    {"extract", "IMAGES DATABASE", "find features", ProgramAction::kJob, Command::kExtract, 2, 2},
    {"match", "DATABASE", "pair, match and verify", ProgramAction::kJob, Command::kMatch, 1, 1},
    {"verify", "DATABASE", "verify the stored raw matches again",
     ProgramAction::kJob, Command::kVerify, 1, 1},
    {"align", "DATABASE DIR", "find the camera poses, and write COLMAP's model to DIR/0",
     ProgramAction::kAlign, {}, 2, 2},
    {"localize", "DATABASE PHOTO...", "find the poses of new photos in the stored model",
     ProgramAction::kLocalize, {}, 2, SIZE_MAX},
    {"report", "DATABASE [OUT.html]", "say whether it reconstructs, and show why in one page",
     ProgramAction::kReport, {}, 1, 2},
    {"export", "DATABASE OUT", "write for a splat trainer or another tool, or tracks or points",
     ProgramAction::kExport, {}, 2, 2},
    {"import", "SOURCE DATABASE", "take in and verify another tool's features and matches",
     ProgramAction::kJob, Command::kImport, 2, 2},
    {"merge", "DATABASE [SHARD...]", "take in shards, and plan the pairs of the next ones",
     ProgramAction::kJob, Command::kMerge, 1, SIZE_MAX},
    {"info", "DATABASE [NAME [NAME]]", "describe a database, an image or a pair",
     ProgramAction::kInfo, {}, 1, 3},
    {"devices", "", "list the devices that can be used", ProgramAction::kDevices, {}, 0, 0},
});
// clang-format on

// Declares one option. An empty `value_name` makes it a switch, and only `--reset` may be repeated.
void AddOption(std::string_view name, std::string_view value_name, const std::string& help,
               po::options_description& options) {
  const std::string key(name);
  const std::string shown(value_name);
  if (value_name.empty()) {
    options.add_options()(key.c_str(), help.c_str());
  } else if (name == "reset") {
    options.add_options()(key.c_str(), po::value<std::vector<std::string>>()->value_name(shown),
                          help.c_str());
  } else {
    options.add_options()(key.c_str(), po::value<std::string>()->value_name(shown), help.c_str());
  }
}

// Declares an option that databases store, with its default in its help. A switch also gets a
// "no-" form.
void AddDatabaseStoredOption(const OptionSpec& spec, po::options_description& options) {
  const std::string default_value = spec.get({});
  if (spec.value_name.empty()) {
    const bool on = default_value == "true";
    AddOption(spec.name, "", fmt::format("{}{}", spec.help, on ? " (default)" : ""), options);
    AddOption(fmt::format("no-{}", spec.name), "", on ? "" : "(default)", options);
    return;
  }
  std::string help = spec.only_for_feature_type
                         ? fmt::format("{}: {}", Name(*spec.only_for_feature_type), spec.help)
                         : std::string(spec.help);
  if (!default_value.empty()) help += fmt::format(" (default {})", default_value);
  AddOption(spec.name, spec.value_name, help, options);
}

}  // namespace

std::span<const Subcommand> Subcommands() { return kSubcommands; }

po::options_description OptionsOf(const Subcommand& subcommand) {
  po::options_description options("Options", kHelpTextWidthColumns);
  const auto add_each = [&](const auto& table) {
    for (const auto& option : table)
      AddOption(option.name, option.value_name, option.help, options);
  };
  AddOption("help,h", "", "print this text", options);
  AddOption("json", "", "print the result as one JSON object", options);
  AddOption("quiet", "", "print no progress, notices or summary", options);
  if (subcommand.action == ProgramAction::kAlign) add_each(AlignOptions());
  if (subcommand.action == ProgramAction::kExport) add_each(ExportOptions());
  if (subcommand.action == ProgramAction::kReport) add_each(ReportOptions());
  if (subcommand.action == ProgramAction::kLocalize) add_each(LocalizeOptions());
  const bool is_job = subcommand.action == ProgramAction::kJob;
  if (!is_job && subcommand.action != ProgramAction::kAlign) return options;

  if (is_job) {
    AddOption("config", "FILE", "read options from lines of `name = value`; those given here win",
              options);
    add_each(RequestOptions(subcommand.command));
  }
  po::options_description stored("Stored in the database; one that is left out keeps its value",
                                 kHelpTextWidthColumns);
  for (const OptionSpec& spec : OptionTable()) {
    if (is_job ? CommandTakesOptionGroup(subcommand.command, spec.group)
               : AlignTakesOptionGroup(spec.group))
      AddDatabaseStoredOption(spec, stored);
  }
  options.add(stored);
  return options;
}

}  // namespace tiepoint::cli
