#pragma once

// Alignment that goes on from the model which was made before photos were added or removed.

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Returns the first piece of the earlier model that has two or more of the `images`, if any has.
// The first is the largest, and so the one whose frame the user relies on.
std::optional<std::uint32_t> FirstEarlierPieceOf(const Scene& scene,
                                                 const std::vector<bool>& images);

// Returns each image's pose in one piece of the earlier model.
std::vector<std::optional<CameraPose>> PosesInEarlierPiece(const Scene& scene, std::uint32_t piece);

// Does what FindFirstPoses() does, but starts from the earlier poses if the scene's policy says so.
Reconstruction StartFromEarlierPoses(const Scene& scene, std::span<ScenePair> pairs,
                                     const AlignmentRuntime& runtime);

}  // namespace tiepoint
