#pragma once

// What alignment starts from. Wherever two choices tie, the earlier image wins, so the order of the
// images is part of the value.

#include <optional>
#include <vector>

#include "geometry/cameras/view.h"
#include "multiview/match_graph.h"
#include "tiepoint/gps.h"
#include "tiepoint/two_view.h"

namespace tiepoint {

struct SceneCamera {
  // This must be valid, and of a supported model.
  Camera camera;
  // The parameters that the user gave are never changed.
  bool is_fixed = false;
  bool is_focal_from_exif = false;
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

  std::vector<SceneCamera> cameras;
  std::vector<SceneImage> images;
};

// A verified pair of a scene's images. Its inliers must index their keypoints.
struct ScenePair {
  MatchedPair matches;
  // This is the motion from the first image to the second, if Tiepoint's verification found it with
  // the scene's cameras. Alignment estimates the missing ones.
  std::optional<RelativePose> pose = {};
};

}  // namespace tiepoint
