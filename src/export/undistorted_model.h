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

// `names` has the new name of each image to keep, and `pinholes` the view of each of the piece's
// cameras. `origin` becomes the frame's origin. The result has no georeference.
UndistortedPiece UndistortPiece(const ModelPiece& piece, const ModelContext& context,
                                const std::map<ImageId, std::string>& names,
                                const std::map<CameraId, Camera>& pinholes,
                                const std::array<double, 3>& origin);

}  // namespace tiepoint
