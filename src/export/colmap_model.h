#pragma once

#include <map>

#include "base/sparse_model.h"
#include "base/staged_output.h"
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
  std::map<ImageId, ModelImage> images;
  std::map<CameraId, Camera> cameras;
};

// Writes each piece of the model to a folder of its number, in COLMAP's binary format. The ids and
// the keypoints are the database's, so that COLMAP can go on from the two together.
void WriteColmapModel(const SparseModel& model, const ModelContext& context, StagedOutput& out);

// Tells whether a file of this name in a piece's folder is part of a model, in any of COLMAP's
// formats.
bool IsFileOfColmapModel(const std::filesystem::path& name);

}  // namespace tiepoint
