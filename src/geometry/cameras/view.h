#pragma once

#include <cstdint>
#include <span>

#include "tiepoint/camera.h"
#include "tiepoint/features.h"

namespace tiepoint {

// This is an image's camera and keypoints, as two-view geometry reads them. It owns neither the
// camera nor the keypoints.
struct View {
  const Camera* camera = nullptr;
  std::span<const Keypoint> keypoints;
  // One pixel of the image in which the features were found is this many full-size pixels wide.
  // Errors and thresholds are measured in the former.
  double pixel_size = 1;
  // This is true if the keypoints' scales and angles follow Keypoint's conventions. Other programs
  // may omit or negate them.
  bool has_keypoint_scales_and_angles = false;
  // This is true if the focal length was given or measured, and not just read from EXIF.
  bool focal_trusted = false;
  // This is true if the user gave all of the camera's parameters, so its distortion is known too.
  bool intrinsics_given = false;
  // This is empty unless the image has a still background. It then has a flag for each keypoint.
  std::span<const std::uint8_t> is_on_background = {};
};

}  // namespace tiepoint
