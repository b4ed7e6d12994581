#pragma once

// The rigs of a bundle. A mount is a camera's place in its rig, and a frame is the images that a
// rig takes at one instant.

#include <cstdint>
#include <vector>

#include "geometry/solvers/models.h"

namespace tiepoint {

// Returns `pose` in the coordinates of the camera at `base`.
inline CameraPose PoseRelativeTo(const CameraPose& base, const CameraPose& pose) {
  return {pose.rotation * base.rotation.transpose(), base.InCameraFrame(pose.centre)};
}

// This is the inverse of PoseRelativeTo().
inline CameraPose ComposedPose(const CameraPose& base, const CameraPose& relative) {
  return {relative.rotation * base.rotation,
          base.centre + base.rotation.transpose() * relative.centre};
}

struct BundleMount {
  // This is in the rig's coordinates and the bundle's unit. Each rig needs one mount that is fixed.
  CameraPose pose = {};
  bool is_fixed = true;
};

// An image of a frame, with an index into the mounts.
struct MountedImage {
  std::uint32_t image;
  std::uint32_t mount;
};

struct BundleRigs {
  // Returns the pose of one image of a frame, given that of another.
  CameraPose PoseOfMate(MountedImage mate, MountedImage leader,
                        const CameraPose& leader_pose) const {
    return ComposedPose(leader_pose,
                        PoseRelativeTo(mounts[leader.mount].pose, mounts[mate.mount].pose));
  }

  std::vector<BundleMount> mounts = {};
  // The images of a frame share one pose. No image is in two frames.
  std::vector<std::vector<MountedImage>> frames = {};
};

}  // namespace tiepoint
