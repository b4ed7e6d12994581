#include "command_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/program_options/value_semantic.hpp>

#include "base/feature_types.h"
#include "pipeline/request/request_options.h"

namespace tiepoint::cli {
namespace {

namespace po = boost::program_options;

constexpr std::string_view kOtherOptionsHeading = "Other options";

std::string_view HeadingOf(OptionGroup group) {
  switch (group) {
    case OptionGroup::kPhotos:
      return "Photos and video";
    case OptionGroup::kFeatures:
      return "Features";
    case OptionGroup::kCameras:
    case OptionGroup::kKnownPoses:
      return "Cameras and known poses";
    case OptionGroup::kPairing:
      return "Choosing pairs";
    case OptionGroup::kPublishing:
    case OptionGroup::kAlignment:
      return "Tie points and the model";
    default:
      return "Matching and verification";
  }
}

CommandOption StoredOptionOf(const OptionSpec& spec) {
  std::string help(spec.help);
  if (spec.only_for_feature_type) {
    const std::string type(Name(*spec.only_for_feature_type));
    help = fmt::format("{}: {}", boost::to_upper_copy(type), help);
  }
  std::string default_value = spec.get({});
  if (spec.value_name.empty()) default_value = default_value == "true" ? "on" : "off";
  if (!default_value.empty()) help += fmt::format(" (default {})", default_value);
  return {.name = std::string(spec.name),
          .value_name = spec.value_name,
          .help = std::move(help),
          .heading = HeadingOf(spec.group),
          .is_stored = true};
}

bool TakesOptionGroup(const Subcommand& subcommand, OptionGroup group) {
  if (subcommand.action == ProgramAction::kAlign) return AlignTakesOptionGroup(group);
  return subcommand.action == ProgramAction::kJob &&
         CommandTakesOptionGroup(subcommand.command, group);
}

}  // namespace

std::vector<std::string> CommandOption::Spellings() const {
  if (is_stored && value_name.empty()) return {name, "no-" + name};
  return {name};
}

std::vector<CommandOption> OptionsOf(const Subcommand& subcommand) {
  std::vector<CommandOption> options;
  for (const OptionSpec& spec : OptionTable()) {
    // Only the library that runs a learned extractor can set its options.
    const bool is_for_users = spec.only_for_feature_type != FeatureType::kLearned;
    if (is_for_users && TakesOptionGroup(subcommand, spec.group))
      options.push_back(StoredOptionOf(spec));
  }
  const auto add = [&](std::string_view name, std::string_view value_name, std::string help) {
    options.push_back(
        {std::string(name), std::string(value_name), std::move(help), kOtherOptionsHeading});
  };
  const auto add_each = [&](const auto& table) {
    for (const auto& option : table) add(option.name, option.value_name, option.help);
  };
  if (subcommand.action == ProgramAction::kAlign) add_each(AlignOptions());
  if (subcommand.action == ProgramAction::kExport) add_each(ExportOptions());
  if (subcommand.action == ProgramAction::kReport) add_each(ReportOptions());
  if (subcommand.action == ProgramAction::kLocalize) add_each(LocalizeOptions());
  if (subcommand.action == ProgramAction::kJob) {
    add_each(RequestOptions(subcommand.command));
    add("config", "FILE", "read options from lines of `name = value`; the command line wins");
  }
  add("json", "", "print the result as one JSON object");
  add("quiet", "", "print no progress, notices or summary");
  add("help", "", "print the help; -h does the same");
  return options;
}

po::options_description ParserOptionsOf(const Subcommand& subcommand) {
  po::options_description declared;
  for (const CommandOption& option : OptionsOf(subcommand)) {
    for (const std::string& spelling : option.Spellings()) {
      if (option.value_name.empty()) {
        declared.add_options()(spelling == "help" ? "help,h" : spelling.c_str(), "");
      } else if (spelling == "reset") {
        declared.add_options()(spelling.c_str(), po::value<std::vector<std::string>>());
      } else {
        declared.add_options()(spelling.c_str(), po::value<std::string>());
      }
    }
  }
  return declared;
}

}  // namespace tiepoint::cli
