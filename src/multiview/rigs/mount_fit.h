#pragma once

// Finds the pose of one camera of a rig relative to another, from their poses in shared frames.

#include <optional>
#include <span>

#include "multiview/adjustment/bundle_rigs.h"

namespace tiepoint {

// A mount must be known to this many radians, which is 3 degrees, and to this share of the scene's
// depth. The same is asked of any image's pose.
constexpr double kMaxMountSigma = 0.052;

// The poses of two cameras at one instant.
struct PosesInFrame {
  CameraPose first;
  CameraPose second;
};

struct MountFit {
  // This is the second camera's pose relative to the first, in the unit of the first's poses.
  CameraPose relative = {};
  // This is the standard deviation of its centre, in that unit.
  double centre_sigma = 0;
  // This takes the lengths of the second camera's poses to that unit.
  double scale = 1;
};

// Returns the larger of the angle between two poses and their distance as a share of `depth`.
double DeviationOfPoses(const CameraPose& a, const CameraPose& b, double depth);

// Fits poses that are in one world. Returns nothing unless more than half of the frames agree to
// within `tolerance`, as DeviationOfPoses() measures it.
std::optional<MountFit> FitMountInOneWorld(std::span<const PosesInFrame> frames, double depth,
                                           double tolerance);

// What is known beforehand of the second camera's pose relative to the first.
struct MountPrior {
  CameraPose relative;
  // If this is false, the centre is in another unit, and so gives only a direction.
  bool has_length;
};

// Fits poses that are in two worlds, each with its own scale. The frames should be in the order of
// time. Returns nothing if the motion leaves the result undetermined, or if it is not rigid.
std::optional<MountFit> CalibrateHandEye(std::span<const PosesInFrame> frames, double depth,
                                         const std::optional<MountPrior>& prior);

}  // namespace tiepoint
