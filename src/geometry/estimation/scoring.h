#pragma once

// Measures how well a model fits a pair's matches.
//
// The error of a Fundamental or a Pose is the tangent Sampson error, and that of a Homography is
// the transfer error; see lane_algebra.h. A Pose also needs the point to be in front of both
// cameras, or too far away to tell. An Essential gets a quick upper bound on the score of its
// poses. With next to no baseline a solver's matrix may be inexact, and the bound with it.

#include "geometry/estimation/correspondences.h"

namespace tiepoint {

// The errors that scoring found for one model, from which its inliers at any threshold follow
// without computing them again.
class MatchErrors {
 public:
  explicit MatchErrors(const Correspondences& matches)
      : squared_errors_(matches.blocks().size() * kFloatsPerSimdVector) {}

  // Returns what Inliers() would for the model.
  Indices Inliers(double threshold_px) const;
  // Returns those of the indices whose matches are inliers.
  Indices InliersAmong(std::span<const int> indices, double threshold_px) const;

  float* data() { return squared_errors_.data(); }

 private:
  std::vector<float> squared_errors_;
};

// Returns the sum over the inliers of weight * (1 - (error / threshold)^2), which is the cost of
// MSAC (Torr and Zisserman, 2000) turned into a score. Returns 0 as soon as the model is unlikely
// to exceed `score_to_beat`; that bail-out test expects the first matches to be no worse than the
// rest.
template <class Model>
float MsacScore(const Model& model, const Correspondences& matches, double threshold_px,
                float score_to_beat = 0);

// Returns the score with no bail-out test, and fills `errors`, which must be made for these
// matches.
template <class Model>
float MsacScore(const Model& model, const Correspondences& matches, double threshold_px,
                MatchErrors& errors);

// Returns the errors of all the matches under a model.
template <class Model>
MatchErrors ErrorsOf(const Model& model, const Correspondences& matches) {
  MatchErrors errors(matches);
  MsacScore(model, matches, /*threshold_px=*/1, errors);
  return errors;
}

// Returns the indices of the matches whose error is less than the threshold, in ascending order.
template <class Model>
Indices Inliers(const Model& model, const Correspondences& matches, double threshold_px) {
  return ErrorsOf(model, matches).Inliers(threshold_px);
}

}  // namespace tiepoint
