#pragma once

#include <array>
#include <optional>

#include "tiepoint/gps.h"

namespace tiepoint {

// What is known of a photo's pose before any matching.
struct PosePrior {
  std::optional<GpsFix> position = {};
  // These are the position's standard deviations in metres: east, north and up.
  std::optional<std::array<double, 3>> position_std_m = {};
  // This unit vector points down, in the camera's axes.
  std::optional<std::array<double, 3>> gravity = {};
};

}  // namespace tiepoint
