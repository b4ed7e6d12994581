#pragma once

#include "datasets/captures.h"

namespace tiepoint::datasets {

// Returns a walk along a corridor with a rig of three cameras, which look left, right and up, and
// never see the same spot. The rig sways as a hand-held one does. `count` is that of all photos.
Capture RigWalk(const Camera& camera, int count, std::uint32_t seed);

// Returns COLMAP's rig configuration for a capture that has a rig, with the true cameras and poses.
// The first camera is the reference, and the first frame must be whole.
std::string RigConfigurationOf(const Capture& capture);

}  // namespace tiepoint::datasets
