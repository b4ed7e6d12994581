#pragma once

#include <vector>

#include "base/rigs.h"
#include "store/catalog.h"

namespace tiepoint {

// Returns the sorted pairs across the cameras of each rig: those within a frame, and those with the
// frames 1, 2, 4... places on, up to `max_frame_offset`. A camera often sees only later what
// another has seen. Frames go in the order of their names, and left-out images are in no pair.
std::vector<ImagePair> PairsAcrossRigCameras(const RigsAndFrames& rigs, const Catalog& catalog,
                                             int max_frame_offset);

}  // namespace tiepoint
