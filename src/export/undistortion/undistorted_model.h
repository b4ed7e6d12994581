#pragma once

// A piece of a model as it is for undistorted photos.

#include "export/model_context.h"
#include "export/undistortion/cube_faces.h"

namespace tiepoint {

// One of the pinhole views that are cut from an image.
struct PinholeView {
  ImageId id;
  std::string name;
  // This is null if the view looks along the camera's axis, and is its only one.
  const CubeFace* face = nullptr;
};

struct UndistortedPiece {
  // Its points have only the observations that the pinhole views show.
  ModelPiece piece;
  // Its images have only the keypoints that show a point.
  ModelContext context;
};

// `views` has the views of each image to keep, and `pinholes` has their camera for each of the
// piece's cameras. `origin` becomes the frame's origin. The result has no georeference.
UndistortedPiece UndistortPiece(const ModelPiece& piece, const ModelContext& context,
                                const std::map<ImageId, std::vector<PinholeView>>& views,
                                const std::map<CameraId, Camera>& pinholes,
                                const std::array<double, 3>& origin);

}  // namespace tiepoint
