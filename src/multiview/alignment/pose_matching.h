#pragma once

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Finds more matches where a reconstruction of the group is weak, by projecting its points into the
// images that have few points or no place. The matches join the group's pairs as guided inliers,
// and the reconstruction gains the images that they can hold. A strong one is left as it is, and no
// descriptor is read for it.
void MatchFromPoses(ImageGroup& group, Reconstruction& reconstruction,
                    const PoseMatchingInputs& inputs, const AlignmentRuntime& runtime);

}  // namespace tiepoint
