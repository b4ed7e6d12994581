#pragma once

#include <memory>
#include <utility>

#include "video/frame_motion.h"
#include "video/sharpness.h"
#include "video/video_frame.h"

namespace tiepoint {

// A frame with the measurements by which it is chosen or passed over.
struct MeasuredFrame {
  explicit MeasuredFrame(SharedFrame decoded)
      : frame(std::move(decoded)), pyramid(frame->luma), sharpness(Sharpness(frame->luma)) {}

  SharedFrame frame;
  CornerPyramid pyramid;
  double sharpness;
};

using SharedMeasuredFrame = std::shared_ptr<const MeasuredFrame>;

}  // namespace tiepoint
