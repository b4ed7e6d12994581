#pragma once

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Finds the centres of the placed images, whose rotations must be known. An image that shares no
// track with parallax loses its place.
void FindGlobalPositions(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                         const AlignmentRuntime& runtime);

}  // namespace tiepoint
