#pragma once

#include "datasets/captures.h"

namespace tiepoint::datasets {

// Returns a walk half way round the hall's blocks with a spherical camera, which turns and sways.
// Its operator stays put in the photos. The path is the same for any `count`, so a high one gives
// the frames of a clip.
Capture SphericalWalk(int count, int width, std::uint32_t seed);

}  // namespace tiepoint::datasets
