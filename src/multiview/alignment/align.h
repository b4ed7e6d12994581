#pragma once

#include "base/sparse_model.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/runtime.h"
#include "multiview/alignment/scene.h"

namespace tiepoint {

// Finds the poses of the scene's images, refines its cameras, and triangulates its points, which
// have no colours yet. If no image can be placed, the model has no piece, and says why of each.
// Known poses must have passed through ReconcileKnownPosesAndPairs(), and may still prove wrong
// here, which is the only Error.
SparseModel AlignScene(const Scene& scene, std::vector<ScenePair> pairs,
                       const AlignmentRuntime& runtime, const PoseMatchingInputs& matching = {});

}  // namespace tiepoint
