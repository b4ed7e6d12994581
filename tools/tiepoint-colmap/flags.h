#pragma once

// COLMAP's front-end commands, and their flags in the spellings of 3.8, 3.13 and 4.

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "pipeline/commands/run.h"

namespace tiepoint::cli {

// As bits.
enum ColmapStep : std::uint8_t {
  kExtractor = 1,
  kExhaustive = 2,
  kSequential = 4,
  kSpatial = 8,
  kTransitive = 16,
  kVocabTree = 32,
  kImporter = 64,
};

struct ColmapCommand {
  std::string_view name;
  ColmapStep step;
  OptionValues defaults;  // COLMAP's, where Tiepoint's differ.
};

std::span<const ColmapCommand> ColmapCommands();

// What the flags come to.
struct Translation {
  Request request;
  OptionValues options;
  std::filesystem::path match_list;
  std::map<std::string_view, std::vector<std::string>>
      differences;  // With the flags that meet each.
};

struct GivenFlag {
  std::string name;
  std::string value;
};

// Flags that have one effect: each of the names in each of the sections.
struct FlagRow {
  int steps;
  std::vector<std::string_view> sections;
  std::vector<std::string_view> names;
  std::function<void(const GivenFlag&, Translation&)> apply;  // Throws an OptionError.

  std::vector<std::string> Spellings() const;
};

// In the order in which they take effect.
std::span<const FlagRow> FlagTable();

}  // namespace tiepoint::cli
