#pragma once

// The rigs of a model. They are read off its images' poses, and so they need no storage, and follow
// any change of its frame.

#include "export/model_context.h"
#include "geometry/solvers/models.h"

namespace tiepoint {

// Returns a camera's pose in a rig of the database, if that has it.
std::optional<AbsolutePose> GivenPoseInRig(const Rig& rig, CameraId camera);

// A camera that moves with a rig in the model.
struct ModelMount {
  CameraId camera;
  // This is relative to the rig's first camera, in the model's unit.
  CameraPose pose;
  // If the user gave the poses of this camera and of an earlier one, this is the angle in radians
  // between the model's relative rotation and theirs.
  std::optional<double> turn_from_given = {};
  // This is true if the model has that very pose, but for the rig's scale.
  bool is_as_given = false;
};

struct ModelFrame {
  std::int64_t id;
  CameraPose pose;
  std::vector<ImageId> images;
};

struct ModelRig {
  std::int64_t id;
  // The first is the database's reference camera, if the rig has that.
  std::vector<ModelMount> mounts = {};
  std::vector<ModelFrame> frames = {};
  // This is the length in the model of a unit of the given poses, if it holds a given baseline.
  std::optional<double> scale = {};
};

struct RigsOfPiece {
  // Cameras and images that do not move with the others of their rig or frame in the database get
  // one of their own, with a new id.
  RigsOfPiece(const ModelPiece& piece, const ModelContext& context);

  // These have each placed image that is in a frame of the database.
  std::vector<ModelRig> rigs;
  // These images do not share the pose that most images of their frame have.
  std::vector<ImageId> loose_images;
};

}  // namespace tiepoint
