#pragma once

#include <cstdint>
#include <vector>

namespace tiepoint {

// COLMAP's models, with its ids.
enum class CameraModel : std::uint8_t {
  kSimplePinhole = 0,
  kPinhole = 1,
  kSimpleRadial = 2,
  kRadial = 3,
  kOpenCv = 4,
  kOpenCvFisheye = 5,
  kFullOpenCv = 6,
  kFov = 7,
  kSimpleRadialFisheye = 8,
  kRadialFisheye = 9,
  kThinPrismFisheye = 10,
};

struct Camera {
  CameraModel model = CameraModel::kSimpleRadial;
  int width = 0;
  int height = 0;
  std::vector<double> params;  // In COLMAP's order.
  bool focal_known = true;     // False if the focal length is only a guess.

  bool operator==(const Camera&) const = default;
};

}  // namespace tiepoint
