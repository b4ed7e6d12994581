#pragma once

#include "export/model_context.h"
#include "multiview/alignment/pose_matching_inputs.h"
#include "multiview/alignment/scene.h"
#include "pipeline/poses/known_pose_source.h"
#include "store/read_model.h"
#include "store/strong_look_alikes.h"

namespace tiepoint {

// What a command adds to a database's own settings for alignment.
struct AlignOverrides {
  // These are stored options that the command gives or resets.
  OptionValues options = {};
  std::optional<std::vector<KnownPose>> poses = {};
  // If this is set, alignment keeps every camera's intrinsics fixed.
  bool holds_cameras = false;
};

// All that alignment reads of a database. Images are numbered in the order of their names, and
// cameras in that of their first images, so that no pose depends on ids.
struct AlignInputs {
  // Throws if a camera or the known poses cannot be used.
  AlignInputs(const ReadModel& database, const AlignOverrides& overrides, int threads,
              Progress& progress);

  // The scene refers to the keypoints in the context.
  AlignInputs(const AlignInputs&) = delete;
  AlignInputs& operator=(const AlignInputs&) = delete;

  // Returns a hash of all that the model is made from, except for an earlier model.
  Hash Digest() const;

  // Returns a hash of the code and the options, which stays the same as photos come and go.
  Hash MethodDigest() const;

  PipelineSettings settings;
  bool holds_cameras;
  // Messages call the known poses by this.
  std::string title_of_poses;
  KnownPosesByImage known_poses;
  UserPairLists user_pair_lists;
  StrongLookAlikes look_alikes;
  ModelContext context;
  std::vector<ImageId> image_ids;
  std::vector<CameraId> camera_ids;
  Scene scene;
  std::vector<ScenePair> pairs;
  std::vector<BarredPair> barred_pairs;
  // The descriptors stay in the database, and are read from there if alignment needs them.
  std::filesystem::path database_path;
  // This is empty if no image has any.
  std::optional<Hash> descriptors_hash;
  // Alignment sets this if it failed to read some, and its model may then be weaker than it could
  // be.
  bool lacked_descriptors = false;
};

// Returns the stored model. Throws if there is none, or if the database has changed since.
ModelWithContext ReadCurrentModel(const ReadModel& database, int threads);

}  // namespace tiepoint
