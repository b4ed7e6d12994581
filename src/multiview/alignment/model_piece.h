#pragma once

#include "multiview/alignment/image_group.h"
#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Moves a group's finished reconstruction into the world's frame, and returns it as a piece of the
// whole scene's model.
ModelPiece PieceOf(Reconstruction& reconstruction, const ImageGroup& group, int threads);

// Returns the images that are in a piece only for their known poses, with too few points to confirm
// those.
std::vector<std::uint32_t> UnconfirmedImagesOf(const ModelPiece& piece);

}  // namespace tiepoint
