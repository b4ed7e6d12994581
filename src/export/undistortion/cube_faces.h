#pragma once

// The six pinhole views that together show all of a spherical photo.

#include <Eigen/Core>
#include <span>
#include <string_view>

#include "tiepoint/camera.h"

namespace tiepoint {

struct CubeFace {
  std::string_view name;
  // This takes directions from the spherical camera's frame to the face's.
  Eigen::Matrix3d rotation;
};

// Returns the faces, of which the first looks along the spherical camera's own axis.
std::span<const CubeFace> CubeFaces();

// Returns the PINHOLE camera of each face. Four of them have as many pixels round the equator as
// the photo, unless that makes them larger than `max_side_px`, which may be 0 for no limit.
Camera CameraOfCubeFaces(const Camera& spherical, int max_side_px);

}  // namespace tiepoint
