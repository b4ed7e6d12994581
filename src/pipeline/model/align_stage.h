#pragma once

#include "export/colmap_model.h"
#include "multiview/alignment/align.h"
#include "pipeline/runtime/runtime.h"
#include "store/read_model.h"

namespace tiepoint {

// All that alignment reads of a database. Images are numbered in the order of their names, and
// cameras in that of their first images, so that no pose depends on ids.
struct AlignInputs {
  // Throws if a camera cannot be used. With `holds_cameras`, no intrinsic will be refined.
  AlignInputs(const ReadModel& database, bool holds_cameras, int threads);

  // The scene refers to the keypoints in the context.
  AlignInputs(const AlignInputs&) = delete;
  AlignInputs& operator=(const AlignInputs&) = delete;

  Hash Digest() const;

  ModelContext context;
  std::vector<ImageId> image_ids;
  std::vector<CameraId> camera_ids;
  Scene scene;
  std::vector<ScenePair> pairs;
};

// Aligns the images, and returns their model by the database's ids, without colours. It takes the
// pairs out of the inputs.
SparseModel AlignImages(AlignInputs& inputs, Runtime& runtime, const BundleAdjuster& adjust);

}  // namespace tiepoint
