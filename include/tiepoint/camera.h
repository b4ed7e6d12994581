#pragma once

#include <cstdint>
#include <vector>

namespace tiepoint {

// COLMAP's camera models, numbered by COLMAP's model ids.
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
  kRadTanThinPrismFisheye = 11,
  kSimpleDivision = 12,
  kDivision = 13,
  kSimpleFisheye = 14,
  kFisheye = 15,
  kEucm = 16,
  kEquirectangular = 17,
};

// A camera model, the size of its images in pixels, and its intrinsics.
struct Camera {
  CameraModel model = CameraModel::kSimpleRadial;
  int width = 0;
  int height = 0;
  // These are the model's parameters in COLMAP's order, such as f, cx, cy and k for kSimpleRadial.
  // The top-left pixel's centre is (0.5, 0.5).
  std::vector<double> params;
  // This is false if the focal length is only a guess.
  bool focal_known = true;

  bool operator==(const Camera&) const = default;
};

}  // namespace tiepoint
