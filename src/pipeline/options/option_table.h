#pragma once

// The one list of options. The command line, the stored options and the recipes all come from it.
//
// An older database takes today's default for an option that it lacks. A change to a stored name or
// value needs a migration.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "database/settings.h"
#include "pipeline/options/settings.h"

namespace tiepoint {

// Options of one group are taken by the same commands, and make the same results stale.
enum class OptionGroup : std::uint8_t {
  kPhotos,
  kFeatures,
  kCameras,
  kKnownPoses,
  kPairing,
  kMatching,
  kBackgrounds,
  kVerification,
  kSecondLook,
  kGuiding,
  kViewGraph,
  kPublishing,
  kAlignment,
};

// Describes one stored option.
struct OptionSpec {
  std::string_view name;
  OptionGroup group;
  // This stands for the value in the help. It is empty for a switch, whose values are "true" and
  // "false".
  std::string value_name;
  std::string_view help;
  std::function<std::string(const PipelineSettings&)> get;
  // This parses a value into the settings, and throws an OptionError if it is wrong.
  std::function<void(PipelineSettings&, std::string_view)> set;
  // If this is set, the option has no effect on other feature types.
  std::optional<FeatureType> only_for_feature_type = {};
  // A recipe does not mention the option if it has this value, which means what the code did before
  // the option existed. Results from that time thus stay current.
  std::optional<std::string_view> value_omitted_from_recipes = {};
  // If this is true, the option steers Tiepoint's own detectors, and so no learned extractor.
  bool is_only_for_own_detectors = false;

  bool AppliesTo(FeatureType type) const {
    if (is_only_for_own_detectors) return type != FeatureType::kLearned;
    return only_for_feature_type.value_or(type) == type;
  }
};

std::span<const OptionSpec> OptionTable();

// Returns the stored option with this name, and throws an OptionError if there is none.
const OptionSpec& OptionNamed(std::string_view name);

// Returns the default settings, overridden by `values`. Throws an OptionError that names the option
// at fault.
PipelineSettings ParseSettings(const OptionValues& values);

// Checks the values as far as that is possible without knowing the stored values of other options.
void ValidateOptionValues(const OptionValues& values);

// Returns every option, with each value in its one standard spelling.
OptionValues ValuesOf(const PipelineSettings& settings);

}  // namespace tiepoint
