#include "tiepoint/options.h"

#include "base/fail.h"
#include "base/feature_types.h"

namespace tiepoint {

void FeatureOptions::Validate() const {
  RequireWithin("max-features", max_features, 1, 1'000'000);
  RequireWithin("max-image-size", max_image_size, 16, 32768);
  RequireWithin("octaves", octaves, 1, InfoOf(features).max_octaves);
  // The limits on the intervals and the sampling step keep the sum of the pixels under SURF's
  // largest box filter within 32 bits.
  RequireWithin("intervals", intervals, 3, 6);
  RequireWithin("sampling-step", sampling_step, 1, 8);
  Require(hessian_threshold > 0 && hessian_threshold <= 1, "hessian-threshold", hessian_threshold,
          "above 0 and at most 1");
  // The limits on the levels and the initial blur keep each of SIFT's Gaussian blurs within the
  // widest filter that the extractors have.
  RequireWithin("levels", levels, 2, 8);
  RequireWithin("initial-blur", initial_blur, 0.8, 3.0);
  RequireWithin("first-octave", first_octave, -3, 6);
  if (peak_threshold) {
    Require(*peak_threshold > 0 && *peak_threshold <= 1, "peak-threshold", *peak_threshold,
            "auto, or above 0 and at most 1");
  }
  RequireWithin("edge-threshold", edge_threshold, 1.0, 1000.0);
  RequireWithin("min-scale", min_scale, 0.0, 1000.0);
}

void MatchOptions::Validate() const {
  Require(max_distance > 0 && max_distance <= 1.6, "max-distance", max_distance,
          "above 0 and at most 1.6");
  Require(ratio > 0 && ratio <= 1, "ratio", ratio, "above 0 and at most 1");
  Require(max_matches >= 0, "max-matches", max_matches, "0 (no limit) or more");
}

void VerifyOptions::Validate() const {
  Require(max_error > 0 && max_error <= 100, "max-error", max_error, "above 0 and at most 100");
  Require(min_inliers >= 8, "min-inliers", min_inliers, "8 or more");
  Require(min_motion >= 0 && min_motion <= 1000, "min-motion", min_motion, "from 0 to 1000");
}

}  // namespace tiepoint
