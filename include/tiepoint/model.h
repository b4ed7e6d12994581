#pragma once

// Camera poses and the points that they show, in COLMAP's conventions.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tiepoint/camera.h"
#include "tiepoint/tracks.h"

namespace tiepoint {

// The point X of the world is R X + t in the camera's frame, where x points right in the stored
// pixels, y down and z ahead.
struct AbsolutePose {
  // This is R as a unit quaternion w, x, y, z.
  std::array<double, 4> rotation{1, 0, 0, 0};
  std::array<double, 3> translation{};

  bool operator==(const AbsolutePose&) const = default;
};

// A photo's pose that is known beforehand, with its intrinsics if those are known too.
struct KnownPose {
  std::string name;
  AbsolutePose pose;
  std::optional<Camera> camera = {};
};

// Where a photo was taken, in a Cartesian frame.
struct KnownPosition {
  std::string name;
  std::array<double, 3> position{};
};

// One piece of a sparse model.
struct Model {
  // These three have an element for each placed image, in natural name order.
  std::vector<std::string> names;
  std::vector<AbsolutePose> poses;
  std::vector<Camera> cameras;

  // These three have an element for each point.
  std::vector<std::array<double, 3>> points;
  std::vector<std::array<std::uint8_t, 3>> colours;
  // This is the mean reprojection error.
  std::vector<float> errors_px;

  // Here `track` is an index into `points`, and `image` one into `names`.
  TrackObservations observations;
};

}  // namespace tiepoint
