#pragma once

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Adjusts the bundle with a robust loss whose scale follows its present errors.
AdjustmentSummary AdjustRobustly(Bundle& bundle, const AlignmentRuntime& runtime);

// Triangulates the tracks and adjusts the bundle in turn, until few more measurements come to
// agree. The poses may be rough: the tolerance starts as wide as their errors need, and then
// narrows.
void RefineReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                          const AlignmentRuntime& runtime);

// Lets even the measurements that are tens of pixels off pull on the poses, and then narrows the
// loss step by step. This is graduated non-convexity, which can escape a shallow local minimum.
void RefineFromWideLoss(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                        const AlignmentRuntime& runtime);

// Adjusts poses that are already good to convergence on these tracks.
void PolishReconstruction(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                          const AlignmentRuntime& runtime);

}  // namespace tiepoint
