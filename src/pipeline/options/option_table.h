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

enum class OptionGroup : std::uint8_t {
  kPhotos,
  kFeatures,
  kCameras,
  kPairing,
  kMatching,
  kVerification,
  kGuiding,
  kViewGraph,
};

struct OptionSpec {
  std::string_view name;
  OptionGroup group;
  std::string value_name;  // Empty for a switch, whose values are "true" and "false".
  std::string_view help;
  std::function<std::string(const Settings&)> get;
  std::function<void(Settings&, std::string_view)> set;  // Throws an OptionError.
  std::optional<FeatureType> only_for = {};

  bool AppliesTo(FeatureType type) const { return only_for.value_or(type) == type; }
};

std::span<const OptionSpec> OptionTable();

// Throws an OptionError if there is none.
const OptionSpec& OptionNamed(std::string_view name);

// The defaults, overridden by `values`. Throws an OptionError that names the option at fault.
Settings ParseSettings(const OptionValues& values);

// Checks what can be checked without knowing the stored values of the other options.
void ValidateGiven(const OptionValues& values);

// Every option, each value in its one standard spelling.
OptionValues ValuesOf(const Settings& settings);

}  // namespace tiepoint
