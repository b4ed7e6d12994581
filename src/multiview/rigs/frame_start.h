#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Places the images of the frame whose cameras share the most matches, where their given mounts
// say. That needs no motion, and so starts a rig that stands still. Returns nothing unless all
// mounts and focal lengths are known, and most of that frame's matches agree with them.
std::optional<Reconstruction> StartFromOneFrame(const Scene& scene,
                                                std::span<const ScenePair> pairs, int threads);

}  // namespace tiepoint
