#pragma once

#include <algorithm>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {

// Tells whether the field of view is under 19 degrees. Two such views are nearly affine, and so fit
// any turn in depth (the bas-relief ambiguity).
inline bool IsLongLens(const Camera& camera) {
  constexpr double kMinFocalPerLongSide = 3;
  return MeanFocal(camera) > kMinFocalPerLongSide * std::max(camera.width, camera.height);
}

}  // namespace tiepoint
