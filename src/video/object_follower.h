#pragma once

#include <deque>
#include <vector>

#include "video/frame_motion.h"
#include "video/video_frame.h"

namespace tiepoint {

// A frame with the measurements by which it is chosen or passed over.
struct FrameWithCornersAndSharpness {
  explicit FrameWithCornersAndSharpness(SharedFrame decoded)
      : frame(std::move(decoded)), pyramid(frame->luma), sharpness(Sharpness(frame->luma)) {}

  SharedFrame frame;
  CornerPyramid pyramid;
  double sharpness;
};

using SharedFrameWithCorners = std::shared_ptr<const FrameWithCornersAndSharpness>;

// Picks frames at even steps of an object that turns before a resting camera, however little of the
// picture it fills. It picks none of something that passes through the view.
class TurningObjectFollower {
 public:
  // Takes the clip's next frame, and returns the frames that are now known to be such steps, in
  // order. They may lie a few steps back.
  std::vector<SharedFrameWithCorners> Add(const SharedFrameWithCorners& current);

 private:
  struct Step {
    // This is the frame at which the step ended, or null once that has been returned.
    SharedFrameWithCorners end;
    MovingPart part;
  };

  bool StaysInPlace() const;

  SharedFrameWithCorners step_start_;
  std::deque<Step> latest_steps_;
};

}  // namespace tiepoint
