#pragma once

#include <deque>
#include <vector>

#include "video/frame_motion.h"

namespace tiepoint {

// Picks frames at even steps of an object that turns before a resting camera, however little of the
// picture it fills. It picks none of something that passes through the view.
class TurningObjectFollower {
 public:
  // Takes the clip's next frame, and returns the frames that are now known to be such steps, in
  // order. They may lie a few steps back.
  std::vector<SharedFrameWithCorners> Add(const SharedFrameWithCorners& current);

 private:
  bool StaysInPlace() const;

  SharedFrameWithCorners step_start_;
  // This has the moving part at the start of each of the latest steps.
  std::deque<MovingPart> latest_steps_;
  // These are the frames that ended the last few steps, unless they have been returned.
  std::vector<SharedFrameWithCorners> held_back_;
};

}  // namespace tiepoint
