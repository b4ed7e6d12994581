#pragma once

#include <optional>

#include "geometry/calibration/calibration.h"

namespace tiepoint {

// Returns a camera model that plainly fits the pairs better than the one with which Calibrate() has
// `found` their camera, if there is one. It takes no time where that camera is unremarkable.
std::optional<CameraModel> FindBetterCameraModel(const Calibration& found,
                                                 std::span<const CalibrationPair> pairs,
                                                 int threads);

}  // namespace tiepoint
