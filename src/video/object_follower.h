#pragma once

#include <deque>
#include <vector>

#include "video/measured_frame.h"

namespace tiepoint {

// Picks frames at even steps of an object that turns before a resting camera, however little of the
// picture it fills. It picks none of something that passes through the view.
class TurningObjectFollower {
 public:
  // Takes the clip's next frame, and returns the frames that are now known to be such steps, in
  // order. They may lie a few steps back.
  std::vector<SharedMeasuredFrame> Add(const SharedMeasuredFrame& current);

 private:
  bool StaysInPlace() const;

  SharedMeasuredFrame step_start_;
  // This has the moving part at the start of each of the latest steps.
  std::deque<MovingPart> latest_steps_;
  // These are the frames that ended the last few steps, unless they have been returned.
  std::vector<SharedMeasuredFrame> held_back_;
};

}  // namespace tiepoint
