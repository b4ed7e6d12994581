#pragma once

// Refines and judges one pose of an image, from its matches with points that stay as they are.

#include "geometry/cameras/lens.h"
#include "multiview/alignment/resection.h"

namespace tiepoint {

// A match of one of the image's keypoints with a point of the model.
struct PointMatch : PointInImage {
  std::uint32_t point = 0;
};

struct PoseHypothesis {
  CameraPose pose = {};
  BundleCamera camera = {};
  // No two of these share a keypoint or a point.
  std::vector<PointMatch> inliers = {};
  double median_error = 0;
};

// Returns infinity if the error is not below `max_error`, and for a point that only projects there
// because it is behind the camera or beyond the fold of the lens's polynomial.
double WeightedErrorOfMatch(const Lens& lens, const CameraPose& pose, const PointMatch& match,
                            double max_error);

// Refines the pose and the camera's free intrinsics, and collects the inliers. If that fails, the
// result has none.
PoseHypothesis RefinedOnMatches(PoseHypothesis hypothesis, std::span<const PointMatch> matches);

// Puts the hypotheses with the most inliers first, and keeps the order of those that tie.
void SortByInliers(std::vector<PoseHypothesis>& hypotheses);

// Tells whether the inliers fix the pose, with the free intrinsics unknown too.
bool IsPoseDetermined(const PoseHypothesis& hypothesis);

}  // namespace tiepoint
