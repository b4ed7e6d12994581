#pragma once

// Least squares over a lens, with each pair's pose fitted anew for every lens that is tried. This
// is variable projection (Golub and Pereyra, 1973), so the problem has at most two parameters
// however many pairs there are.

#include <cstdint>
#include <span>
#include <vector>

#include "geometry/estimation/correspondences.h"

namespace tiepoint {

// The inliers of one pair that a lens is fitted to. The cameras in the views are ignored.
struct CalibrationInliers {
  View first;
  View second;
  Matches inliers;
};

// The parameters of a lens that an optimisation may change.
struct FreeLensParameters {
  bool focal;
  bool radial;
};

// A camera, with the best pose of every sampled pair under it, and what those poses cost.
class LensFit {
 public:
  // Errors well beyond `loss_scale_px` count for little. The samples must outlive the fit.
  LensFit(const Camera& camera, std::span<const CalibrationInliers> samples, double loss_scale_px,
          int threads);

  // Returns the fit of the same pairs under another camera, however different it is.
  LensFit WithCamera(const Camera& camera) const;

  // Returns the fit at the nearest minimum of the cost over the free parameters.
  LensFit Optimized(FreeLensParameters free) const;

  const Camera& camera() const { return camera_; }

  // Returns each pair's mean robust cost for a match, in squared pixels.
  const std::vector<double>& pair_costs() const { return pair_costs_; }

  // Returns the mean of pair_costs().
  double MeanPairCost() const;

  // Returns what each pair would cost with any fundamental matrix in place of a pose. That removes
  // the effect of the focal length, and leaves that of the distortion.
  std::vector<double> PairCostsWithFreeFundamental() const;

 private:
  // Says whether poses are only refined from where they were, or also sought by RANSAC.
  enum class PoseSearch : std::uint8_t { kLocal, kGlobal };

  Correspondences BearingsOf(std::size_t pair, const Camera& camera) const;

  // Changes the camera, and fits the poses and their costs to it.
  void SetCamera(const Camera& camera, PoseSearch search);

  Camera camera_;
  std::span<const CalibrationInliers> pairs_;
  double loss_scale_px_;
  int threads_;
  std::vector<Pose> pair_poses_;
  std::vector<double> pair_costs_;
};

}  // namespace tiepoint
