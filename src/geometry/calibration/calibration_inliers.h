#pragma once

#include "geometry/calibration/calibration.h"
#include "geometry/calibration/lens_fit.h"

namespace tiepoint {

// A lens is fitted to no fewer pairs than this.
constexpr std::size_t kMinPairsToCalibrate = 3;

// Verifies the pairs under `camera`, with its focal length as a guess, and picks the inliers to fit
// a lens to. A pair that has too few, or does not move, is left out.
std::vector<CalibrationInliers> SelectCalibrationInliersOfPairs(
    std::span<const CalibrationPair> pairs, Camera camera, int threads);

}  // namespace tiepoint
