#include "translate.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <set>

#include "base/fail.h"
#include "flag_parser.h"
#include "ini_file.h"
#include "pipeline/request/request_options.h"

namespace tiepoint::cli {
namespace {

// This is COLMAP's default for TransitiveMatching.num_iterations.
constexpr int kDefaultTransitiveMatchingIterations = 3;

// Returns the full names, in lower case, of the flags that any command in the mask takes.
std::set<std::string> LowerCaseFlagNames(int command_mask) {
  std::set<std::string> known;
  for (const ColmapFlagGroup& row : ColmapFlagGroups()) {
    if ((row.command_mask & command_mask) == 0) continue;
    for (const std::string& spelling : row.FullFlagNames())
      known.insert(boost::to_lower_copy(spelling));
  }
  return known;
}

std::string ColmapCommandHelp(const ColmapCommand& command) {
  std::string text =
      fmt::format("Tiepoint, standing in for COLMAP's {}.\n\n  --project_path arg\n", command.name);
  for (const ColmapFlagGroup& row : ColmapFlagGroups()) {
    if ((row.command_mask & command.bit) != 0)
      text += fmt::format("  --{} arg\n", fmt::join(row.FullFlagNames(), " arg\n  --"));
  }
  return text;
}

// Returns a flag's section with its dot, as in "ImageReader.", or an empty string if it has none.
std::string SectionPrefixOfFlag(const std::string& name) {
  return name.substr(0, name.find('.') + 1);
}

// Reads the flags in COLMAP's project file. One file serves all of COLMAP's commands, so an unknown
// flag is an error only in a section that this command uses.
ColmapFlagsByName ReadColmapProjectFile(const ColmapCommand& command, const std::string& file) {
  const std::set<std::string> known = LowerCaseFlagNames(~0);
  std::set<std::string> own_sections;
  for (const std::string& name : LowerCaseFlagNames(command.bit))
    own_sections.insert(SectionPrefixOfFlag(name));
  own_sections.erase("");
  ColmapFlagsByName given;
  for (const auto& [line, section, key, value] : ReadIni(file)) {
    const std::string name = section.empty() ? key : fmt::format("{}.{}", section, key);
    const std::string folded = boost::to_lower_copy(name);
    const std::string error_prefix = fmt::format("{}:{}: {}", file, line, name);
    if (!known.contains(folded) && own_sections.contains(SectionPrefixOfFlag(folded)))
      Fail<UsageError>("{} is not a flag of {}", error_prefix, command.name);
    if (!given.emplace(folded, ColmapFlagWithOrigin{{name, value}, error_prefix}).second)
      Fail<UsageError>("{} is given twice", error_prefix);
  }
  return given;
}

// Applies those flags of `row` that were given. If a flag is in several sources, under any of its
// spellings, the last source wins.
void ApplyFlagGroup(const ColmapFlagGroup& row, const std::vector<ColmapFlagsByName>& sources,
                    TranslatedColmapJob& translation) {
  std::map<std::string, const ColmapFlagWithOrigin*> by_bare_name;
  for (const ColmapFlagsByName& source : sources) {
    for (const std::string& spelling : row.FullFlagNames()) {
      const auto found = source.find(boost::to_lower_copy(spelling));
      if (found != source.end())
        by_bare_name[spelling.substr(spelling.find('.') + 1)] = &found->second;
    }
  }
  for (const auto& [name, given] : by_bare_name) {
    try {
      row.apply(given->flag, translation);
      // The options are checked after each flag, so that an error can name the flag that caused it.
      JobRequest scratch;
      SetOptions(translation.options, scratch);
    } catch (const OptionError& error) {
      Fail<UsageError>("{}: {}", given->error_prefix, error.what());
    }
  }
}

// Tells whether a stored option goes back to its default when the command line leaves it out. That
// holds for those that only choose the photos, cameras or pairs that this command adds. Others keep
// their stored value.
bool ResetsToDefaultUnlessGiven(const OptionSpec& spec, ColmapCommandBit bit,
                                const OptionValues& given) {
  // matches_importer and transitive_matcher bring their own pairs, and keep the stored pairing
  // rule.
  if (bit == kMatchesImporter || bit == kTransitiveMatcher) return false;
  if (bit != kFeatureExtractor) return spec.group == OptionGroup::kPairing;
  if (spec.name == "masks") return given.contains("image-list");
  return spec.name == "image-list" || spec.group == OptionGroup::kCameras;
}

// Completes the request once all flags are applied. Throws if a flag that is needed is missing.
JobRequest BuildJobRequest(TranslatedColmapJob translation, ColmapCommandBit bit) {
  JobRequest& request = translation.request;
  const auto require = [](const std::filesystem::path& path, std::string_view flag) {
    if (path.empty()) Fail<UsageError>("--{} is needed", flag);
  };
  require(request.database, "database_path");
  if (bit == kFeatureExtractor) require(request.photos, "image_path");
  if (bit == kMatchesImporter) require(translation.match_list, "match_list_path");

  // The options are set as for `run`, which takes them all. matches_importer has a matcher's flags
  // even when it becomes an `import`, which would refuse them.
  const Command command = std::exchange(request.command, Command::kRun);
  SetOptions(translation.options, request);
  request.command = command;
  if (command == Command::kImport) {
    request.stand_in.match_list = translation.match_list;
  } else if (bit == kMatchesImporter) {
    request.pair_list = translation.match_list;
  }
  // COLMAP leaves finished work alone, so a flag that is left out must not put any out of date.
  for (const OptionSpec& spec : OptionTable()) {
    if (ResetsToDefaultUnlessGiven(spec, bit, request.options) &&
        !request.options.contains(spec.name))
      request.reset.emplace_back(spec.name);
  }
  return std::move(request);
}

}  // namespace

ParsedCommandLine TranslateColmapCommand(const ColmapCommand& command,
                                         const std::vector<std::string>& words,
                                         Progress& progress) {
  ParsedCommandLine invocation;
  if (AsksForHelp(words)) {
    invocation.text = ColmapCommandHelp(command);
    return invocation;
  }
  const std::set<std::string> known = LowerCaseFlagNames(command.bit);
  const auto is_known = [&](const std::string& name) { return known.contains(name); };
  std::vector<ColmapFlagsByName> sources{{}, ParseColmapFlags(command.name, words, is_known)};
  if (const auto project = sources[1].find("project_path"); project != sources[1].end())
    sources[0] = ReadColmapProjectFile(command, project->second.flag.value);

  TranslatedColmapJob translation;
  translation.options = command.defaults;
  translation.request.command =
      command.bit == kFeatureExtractor ? Command::kExtract : Command::kMatch;
  translation.request.stand_in = {
      .adds_photos = command.bit == kFeatureExtractor,
      .transitive_iterations =
          command.bit == kTransitiveMatcher ? kDefaultTransitiveMatchingIterations : 0,
      .defaults = {{"guided", "false"}, {"tie-points", "0"}}};
  // COLMAP's matchers publish every inlier, so these do too, whatever the database has stored.
  if (command.bit != kFeatureExtractor) translation.options["tie-points"] = "0";
  for (const ColmapFlagGroup& row : ColmapFlagGroups()) {
    if ((row.command_mask & command.bit) != 0) ApplyFlagGroup(row, sources, translation);
  }
  for (const auto& [how, flags] : translation.flags_by_difference_notice)
    progress.Notice(fmt::format("{}, whatever is given as --{}", how, fmt::join(flags, ", --")));
  invocation.action = ProgramAction::kJob;
  invocation.request = BuildJobRequest(std::move(translation), command.bit);
  return invocation;
}

}  // namespace tiepoint::cli
