#pragma once

#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/runtime.h"

namespace tiepoint {

// Frees the principal points of the cameras that have several images, if that explains the
// measurements clearly better. The reconstruction must be refined, and stays so.
void FreePrincipalPointsIfDetermined(Reconstruction& reconstruction,
                                     const AlignmentRuntime& runtime);

}  // namespace tiepoint
