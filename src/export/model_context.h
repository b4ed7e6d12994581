#pragma once

#include <map>

#include "base/rigs.h"
#include "base/sparse_model.h"
#include "database/images.h"

namespace tiepoint {

// The ids of an image's frame in the database, and of that frame's rig.
struct FrameOfImage {
  std::int64_t frame = 0;
  std::int64_t rig = 0;
};

// What a model's files say of an image, besides its pose.
struct ModelImage {
  std::string name;
  CameraId camera = 0;
  std::vector<Keypoint> keypoints = {};
  std::optional<FrameOfImage> frame = {};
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
  std::map<std::int64_t, Rig> rigs = {};
  std::int64_t last_frame_id = 0;
};

struct ModelWithContext {
  SparseModel model;
  ModelContext context;
};

}  // namespace tiepoint
