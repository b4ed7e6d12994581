#pragma once

#include <span>

#include "geometry/cameras/view.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Two images, their raw matches, and the options with which to verify those.
struct CalibrationPair {
  View first;
  View second;
  std::span<const Match> matches;
  VerifyOptions options;
};

// This holds the calibrated camera, and says how far the matches tested its focal length.
struct Calibration {
  Camera camera;
  // This is true if the camera's focal length was measured from the matches.
  bool focal_from_matches = false;
  // This is false if fewer than three pairs had enough inliers to calibrate from.
  bool had_enough_pairs = true;
  // This is false if the pairs were too few, disagreed, or did not determine the focal length.
  bool could_test_focal_prior = true;
  // This is true if the matches determine the focal length, and it is the prior's.
  bool confirmed_focal_prior = false;
  // This is true if no one lens of this model suits the pairs.
  bool pairs_disagree = false;
};

// Estimates a camera's focal length and one radial term from pairs of its own images, ignoring the
// cameras in their views. Keeps the prior's focal length if the matches agree with it or cannot
// determine one, and the whole prior if the pairs disagree. If they refute it but determine no
// other, the focal length becomes a guess. The lens never folds over within the image. The result
// does not depend on `threads`.
Calibration Calibrate(const Camera& prior, std::span<const CalibrationPair> pairs, int threads);

}  // namespace tiepoint
