#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// A known point, and where an image is said to show it.
struct PointInImage {
  Eigen::Vector3d position;
  Measurement measurement;
};

struct Resection {
  CameraPose pose;
  Camera camera;
};

// Finds an image's pose from points, some of which may be false. Returns nothing if too few agree
// on one. The result is a function of the arguments alone.
std::optional<Resection> Resect(const Camera& camera, std::span<const PointInImage> points);

// Does the same for a camera whose focal length is only a guess, and finds that too.
std::optional<Resection> ResectWithUnknownFocalLength(const Camera& camera,
                                                      std::span<const PointInImage> points);

// Returns at most `count` poses that differ from each other, those that fit the most points first.
// It needs only four points, and so other evidence must tell whether any of the poses is true.
std::vector<CameraPose> FindRoughPoses(const Camera& camera, std::span<const PointInImage> points,
                                       std::size_t count);

}  // namespace tiepoint
