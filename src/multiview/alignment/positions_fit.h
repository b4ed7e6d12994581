#pragma once

#include "multiview/alignment/similarity_fit.h"

namespace tiepoint {

struct PositionsFit {
  Similarity similarity;
  // This is true if the positions lie on one line, so that the model's z had to settle the roll.
  bool is_collinear = false;
};

// Fits centres to positions in any right-handed Cartesian frame, of which a minority may be wrong.
// Throws an Error with the likely cause if they are too few, or do not fit.
PositionsFit FitToPositions(std::span<const Anchor> anchors);

// Moves a piece's poses and points.
void Transform(const Similarity& similarity, ModelPiece& piece);

}  // namespace tiepoint
