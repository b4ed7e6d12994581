#pragma once

// Lists COLMAP's commands for extraction and matching, and what each of their flags means for
// Tiepoint. The flags have the spellings of COLMAP 3.8, 3.13 and 4.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "flag_parser.h"
#include "pipeline/commands/run.h"

namespace tiepoint::cli {

// Identifies one of COLMAP's commands. Each value is one bit, so that a mask can name several.
enum ColmapCommandBit : std::uint8_t {
  kFeatureExtractor = 1,
  kExhaustiveMatcher = 2,
  kSequentialMatcher = 4,
  kSpatialMatcher = 8,
  kTransitiveMatcher = 16,
  kVocabTreeMatcher = 32,
  kMatchesImporter = 64,
};

// A command of COLMAP that the stand-in runs itself.
struct ColmapCommand {
  std::string_view name;
  ColmapCommandBit bit;
  // The options that make Tiepoint behave as this command does when it is given no flags.
  OptionValues defaults;
};

std::span<const ColmapCommand> ColmapCommands();

// The job that a COLMAP command line asks for, which is built up one flag at a time.
struct TranslatedColmapJob {
  JobRequest request;
  OptionValues options;
  // The file of pairs or of matches that matches_importer reads.
  std::filesystem::path match_list;
  // Maps each notice of how Tiepoint differs from COLMAP to the given flags that it applies to.
  std::map<std::string_view, std::vector<std::string>> flags_by_difference_notice;
};

// A group of COLMAP's flags that have the same effect. The group has a flag "section.name" for
// each of the names in each of the sections.
struct ColmapFlagGroup {
  // The commands that take these flags, as a mask of ColmapCommandBit bits.
  int command_mask;
  std::vector<std::string_view> sections;
  std::vector<std::string_view> names;
  // Applies one of these flags to the translation. Throws an OptionError if its value is wrong.
  std::function<void(const ColmapFlag&, TranslatedColmapJob&)> apply;

  // Returns the full name of every flag in the group.
  std::vector<std::string> FullFlagNames() const;
};

// Returns every group of flags that the stand-in knows, in the order in which they are applied.
std::span<const ColmapFlagGroup> ColmapFlagGroups();

}  // namespace tiepoint::cli
