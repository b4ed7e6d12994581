#pragma once

// Checks and completes a known pose, whether it comes from a file or from memory.

#include "tiepoint/model.h"

namespace tiepoint {

// These bound known positions too. The second is far beyond the earth in millimetres, and its
// square is still finite.
constexpr std::size_t kMaxKnownPoses = 1'000'000;
constexpr double kMaxKnownCoordinate = 1e15;

// Gives the quaternion unit length. Throws if the pose or its camera cannot be used.
void NormalizeAndCheck(KnownPose& known);

// Returns a known camera for the size of its photo, or nothing if it has another shape. A camera of
// height 0 fits any shape, and one of width 0 is in the photo's own pixels. A principal point at 0,
// 0 stands for the centre.
std::optional<Camera> CameraForPhoto(Camera known, int width, int height);

}  // namespace tiepoint
