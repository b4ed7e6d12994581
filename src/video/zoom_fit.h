#pragma once

// Tells a zoom from a move of the camera, by how corners have moved between frames.

#include <optional>

#include "video/frame_motion.h"

namespace tiepoint {

// The turn and zoom that best explain how corners have moved. Lengths are divided by the square
// root of the image's area.
struct ZoomFit {
  // This is the logarithm of the factor by which the picture has grown.
  double log_scale = 0;
  double shift = 0;
  // This is the upper quartile of what the fit leaves over, divided by the corners' mean distance
  // from their centroid. It therefore compares with `log_scale`.
  double parallax = 0;
  double tracked_share = 0;
};

// Returns the fit between two frames, or nothing if the view is lost.
std::optional<ZoomFit> FitZoom(const CornerPyramid& from, const CornerPyramid& to);

// Returns the fit to how the motion from `from` to `to` differs from that since `earlier`.
// `expected_multiple` is the length of the later interval over that of the earlier one.
std::optional<ZoomFit> FitChangeOfZoom(const CornerPyramid& earlier, const CornerPyramid& from,
                                       const CornerPyramid& to, double expected_multiple);

}  // namespace tiepoint
