#pragma once

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Adds every image that can be resected from the points of the placed ones, and leaves the
// reconstruction refined if it adds any. Returns whether it did.
bool GrowReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                        const AlignmentRuntime& runtime);

}  // namespace tiepoint
