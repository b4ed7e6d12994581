#pragma once

#include <span>

#include "geometry/calibration/calibration.h"

namespace tiepoint {

// Tells whether a camera's photos are spherical although its model is not: they are twice as wide
// as high, and their matches fit the sphere clearly better than `calibrated`. The pairs are of its
// own images, with the most telling first.
bool MatchesFitSphereBetter(const Camera& calibrated, std::span<const CalibrationPair> pairs,
                            int threads);

}  // namespace tiepoint
