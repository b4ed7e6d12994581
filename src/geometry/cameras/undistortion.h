#pragma once

#include <optional>

#include "tiepoint/camera.h"

namespace tiepoint {

struct UndistortionLimits {
  // This bounds the angle of view along each of the two sides.
  double max_field_of_view_radians;
  // This bounds the long side, unless it is 0.
  int max_side_px = 0;
};

struct UndistortedCamera {
  // This is a PINHOLE camera whose principal point is the centre.
  Camera pinhole;
  // This tells that the limit on the field of view has cut something off.
  bool is_cut = false;
};

// Returns the widest pinhole view along the camera's axis in which every pixel shows a part of the
// photo. It keeps the focal length, and so the resolution at the centre, unless that makes it too
// large. Returns nothing if the principal point is at the photo's edge or beyond.
std::optional<UndistortedCamera> Undistort(const Camera& camera, const UndistortionLimits& limits);

}  // namespace tiepoint
