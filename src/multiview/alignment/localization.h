#pragma once

// Finds the pose of one more image from its matches with a model's points, which stay as they are.

#include "multiview/alignment/pose_hypothesis.h"
#include "tiepoint/localizer.h"

namespace tiepoint {

constexpr std::size_t kMinLocalizationInliers = 20;

// The cameras that may have taken the image.
struct CameraCandidates {
  // This is the likeliest one, which is known well if it is there at all.
  std::optional<Camera> calibrated;
  // If this is there too, the matches may show that the image has other intrinsics. It has EXIF's
  // focal length, or a guess.
  std::optional<Camera> prior;
};

struct ImageLocalization {
  LocalizationOutcome outcome;
  CameraPose pose = {};
  Camera camera = {};
  bool is_camera_estimated = false;
  // No two of these share a keypoint or a point.
  std::vector<PointMatch> inliers = {};
};

// `matches_by_image` has the matches that each of some placed images gave, best first.
ImageLocalization LocalizeImage(const CameraCandidates& cameras,
                                std::span<const std::vector<PointMatch>> matches_by_image,
                                int threads);

}  // namespace tiepoint
