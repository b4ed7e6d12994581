#pragma once

// A piece of a model as it is for undistorted photos.

#include "export/model_context.h"

namespace tiepoint {

struct UndistortedPiece {
  // Its points have only the observations that the pinhole views show.
  ModelPiece piece;
  // Its images have only the keypoints that show a point.
  ModelContext context;
};

// `pinholes` has the view of each of the piece's cameras, and `origin` becomes the frame's origin.
// The result has no georeference.
UndistortedPiece UndistortPiece(const ModelPiece& piece, const ModelContext& context,
                                const std::map<CameraId, Camera>& pinholes,
                                const std::array<double, 3>& origin);

}  // namespace tiepoint
