#pragma once

// Alignment of images some of whose poses are known.

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Checks the scene's known poses, and removes the pairs that they refute. If the poses are to be
// refined, the doubtful ones are forgotten. Guessed focal lengths are estimated first, since a
// wrong one would pass for an error of the poses.
PoseCheck ReconcileKnownPosesAndPairs(Scene& scene, std::vector<ScenePair>& pairs, int threads);

// Does what FindFirstPoses() does, in the frame of the known poses and starting from them. Throws
// if they start nothing, and contradict what the images give without them. A scene without known
// poses gets what StartFromEarlierPoses() gives.
Reconstruction StartFromKnownOrEarlierPoses(const Scene& scene, std::span<ScenePair> pairs,
                                            const AlignmentRuntime& runtime);

}  // namespace tiepoint
