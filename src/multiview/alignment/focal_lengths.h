#pragma once

#include "multiview/alignment/scene.h"

namespace tiepoint {

// Improves the focal lengths that are only guesses, from the fundamental matrices of each camera's
// strongest pairs. A guess stays where those say nothing, as when all the photos show one plane.
void EstimateGuessedFocalLengths(Scene& scene, std::span<const ScenePair> pairs, int threads);

}  // namespace tiepoint
