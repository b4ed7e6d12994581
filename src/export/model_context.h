#pragma once

#include <map>

#include "base/sparse_model.h"
#include "database/frames.h"

namespace tiepoint {

// What a model's files say of an image, besides its pose.
struct ModelImage {
  std::string name;
  CameraId camera = 0;
  std::vector<Keypoint> keypoints = {};
  std::optional<SingleImageFrame> frame = {};
};

// The images and cameras of a database, by their ids.
struct ModelContext {
  // Returns the cameras of a piece, with the parameters that were refined in it.
  std::map<CameraId, Camera> RefinedCamerasOf(const ModelPiece& piece) const {
    std::map<CameraId, Camera> refined;
    for (const auto& [id, params] : piece.cameras) {
      Camera& camera = refined[id] = cameras.at(id);
      camera.params = params;
      camera.focal_known = true;
    }
    return refined;
  }

  std::map<ImageId, ModelImage> images;
  // A camera that only known poses have gets an id that the database has never used.
  std::map<CameraId, Camera> cameras;
};

struct ModelWithContext {
  SparseModel model;
  ModelContext context;
};

}  // namespace tiepoint
