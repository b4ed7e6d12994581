#pragma once

#include <span>

#include "geometry/view.h"
#include "tiepoint/options.h"

namespace tiepoint {

// Two photos from the camera in question, and their raw matches. The views' cameras are ignored.
struct CalibrationPair {
  View first;
  View second;
  std::span<const Match> matches;
  VerifyOptions options;
};

struct Calibration {
  Camera camera;
  bool focal_from_matches = false;
  bool had_enough_pairs = true;
};

// Estimates the focal length and one radial term. Keeps the prior's focal length if the matches
// agree with it or cannot tell, and the whole prior if the pairs disagree. Threads change nothing.
Calibration Calibrate(const Camera& prior, std::span<const CalibrationPair> pairs, int threads);

}  // namespace tiepoint
