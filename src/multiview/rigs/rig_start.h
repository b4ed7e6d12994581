#pragma once

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Does what FindFirstPoses() does, for a group that has rigs and that frames may connect as well as
// pairs. The result holds as much of the rigs as the photos bear out. The group's pairs may gain
// matches.
Reconstruction StartWithRigs(ImageGroup& group, const PoseMatchingInputs& matching,
                             const AlignmentRuntime& runtime);

}  // namespace tiepoint
