#pragma once

#include "multiview/alignment/resection.h"

namespace tiepoint {

// Finds a pose together with both focal lengths and the principal point, as a PINHOLE camera of
// this size. Nearly all the points must be true. Returns nothing, or nonsense, if they lie in one
// plane.
std::optional<Resection> ResectLinearly(int width, int height,
                                        std::span<const PointInImage> points);

}  // namespace tiepoint
