#pragma once

#include <optional>

namespace tiepoint {

// WGS 84.
struct GpsFix {
  double latitude_degrees = 0;
  double longitude_degrees = 0;
  std::optional<double> altitude_m;
};

}  // namespace tiepoint
