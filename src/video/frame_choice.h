#pragma once

#include <functional>
#include <memory>

#include "video/video_frame.h"

namespace tiepoint {

// Gets each chosen frame once, in the clip's order.
using FrameSink = std::function<void(const SharedFrame&)>;

// Sees a clip's frames in order, holds on to a few at most, and chooses at least one.
class FrameChooser {
 public:
  virtual ~FrameChooser() = default;

  virtual void Add(const SharedFrame& frame) = 0;
  virtual void Finish() = 0;
};

// The sharpest frame of each interval that has any.
std::unique_ptr<FrameChooser> ChooseByRate(double frames_per_second, FrameSink sink);

// The sharpest of the frames that are far enough from the last choice to add parallax, and near
// enough to share most of its view.
std::unique_ptr<FrameChooser> ChooseByMotion(FrameSink sink);

}  // namespace tiepoint
