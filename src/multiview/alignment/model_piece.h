#pragma once

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Moves a group's finished reconstruction into the world's frame, and returns it as a piece of the
// whole scene's model.
ModelPiece PieceOf(Reconstruction& reconstruction, const ImageGroup& group, int threads);

}  // namespace tiepoint
