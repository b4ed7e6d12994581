#pragma once

// What alignment starts from. Wherever two choices tie, the earlier image wins, so the order of the
// images is part of the value.

#include <algorithm>
#include <optional>
#include <vector>

#include "base/sparse_model.h"
#include "geometry/cameras/view.h"
#include "multiview/match_graph.h"
#include "multiview/pose_check.h"
#include "multiview/rigs/rig_layout.h"
#include "tiepoint/gps.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

struct SceneCamera {
  // This must be valid, and of a supported model.
  Camera camera;
  // The parameters that the user gave are never changed.
  bool is_fixed = false;
  bool is_focal_from_exif = false;
  // These are its refined parameters in the earlier model, if it is there. They must be valid.
  std::vector<double> earlier_params = {};
};

// An image's pose in the model that was made before photos were added or removed.
struct EarlierPose {
  // This is an index into the scene's earlier frames.
  std::uint32_t piece = 0;
  CameraPose pose;
};

// The frame of one piece of the earlier model.
struct EarlierFrame {
  FrameSource source = FrameSource::kArbitrary;
  std::optional<GpsFix> origin = {};
};

// What alignment may change, and what it is to do with the images' known and earlier poses.
struct AlignmentPolicy {
  bool refines_principal_points = true;
  KnownPoseUse known_poses = KnownPoseUse::kHeld;
  // Without this, the earlier poses give only the frame.
  bool starts_from_earlier_poses = false;
  std::vector<EarlierFrame> earlier_frames = {};
  // Rough poses rest on fewer matches, and may leave out more images before another start is tried.
  bool is_rough = false;
};

struct SceneImage {
  // This is an index into the scene's cameras.
  std::uint32_t camera = 0;
  // The scene does not own these.
  std::span<const Keypoint> keypoints;
  // This many pixels of the photo make one pixel of the image in which features were found.
  double pixel_size = 1;
  // This is EXIF's code, from 1 to 8, which tells where the top of the photo is.
  int orientation = 1;
  std::optional<GpsFix> gps = {};
  std::optional<CameraPose> known_pose = {};
  std::optional<EarlierPose> earlier_pose = {};
  std::optional<RigMembership> rig = {};
};

struct Scene {
  // Returns an image as two-view geometry reads it.
  View ViewOf(std::size_t image) const {
    const SceneCamera& camera = cameras[images[image].camera];
    return {.camera = &camera.camera,
            .keypoints = images[image].keypoints,
            .pixel_size = images[image].pixel_size,
            .focal_trusted = camera.is_fixed,
            .intrinsics_given = camera.is_fixed};
  }

  bool HasKnownPoses() const {
    return std::ranges::any_of(images,
                               [](const SceneImage& one) { return one.known_pose.has_value(); });
  }

  bool HasRigs() const {
    return std::ranges::any_of(images, [](const SceneImage& one) { return one.rig.has_value(); });
  }

  std::vector<SceneCamera> cameras;
  std::vector<SceneImage> images;
  AlignmentPolicy policy = {};
  std::vector<SceneMount> mounts = {};
};

// A verified pair of a scene's images. Its inliers must index their keypoints.
struct ScenePair {
  bool IsPureRotation() const { return pose && pose->translation == std::array<double, 3>{}; }

  MatchedPair matches;
  // This is the motion from the first image to the second, if Tiepoint's verification found it with
  // the scene's cameras. Alignment estimates the missing ones.
  std::optional<RelativePose> pose = {};
  // The user keeps this pair, so neither the rotations nor the known poses set it aside.
  bool is_kept = false;
};

}  // namespace tiepoint
