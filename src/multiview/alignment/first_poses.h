#pragma once

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Returns the few hundred tracks an image on which first poses rest. `is_pair_consistent` marks the
// pairs to use, and is empty for all.
MeasuredTracks FirstTracks(const Scene& scene, std::span<const ScenePair> pairs,
                           const AlignmentRuntime& runtime,
                           std::span<const std::uint8_t> is_pair_consistent = {});

// Places as many of a connected group's images as it can, on a few hundred tracks each. It starts
// globally and, where that has poor support, also incrementally, and keeps the better result. The
// pairs get the poses that they lack.
Reconstruction FindFirstPoses(const Scene& scene, std::span<ScenePair> pairs,
                              const AlignmentRuntime& runtime);

}  // namespace tiepoint
