#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "video/measured_frame.h"

namespace tiepoint {

// Receives each chosen frame once, in the clip's order.
using ChosenFrameSink = std::function<void(const SharedFrame&)>;

// Selects the keyframes of a clip and passes them to a ChosenFrameSink. It chooses at least one
// frame, and keeps only a few in memory.
class FrameChooser {
 public:
  virtual ~FrameChooser() = default;

  // Takes the clip's next frame.
  virtual void Add(const SharedMeasuredFrame& current) = 0;
  // Makes the remaining choices, after the clip's last frame.
  virtual void Finish() = 0;
};

// Says which frame stands for an interval of time. Only the first is at the same instant in the
// clips of all cameras of a rig.
enum class FrameOfInterval : std::uint8_t { kSharpest, kFirst };

// Returns a chooser that takes one frame in each interval of 1 / `frames_per_second` seconds.
std::unique_ptr<FrameChooser> MakeFixedRateFrameChooser(
    double frames_per_second, ChosenFrameSink sink,
    FrameOfInterval wanted = FrameOfInterval::kSharpest);

// Returns a chooser that takes the sharpest of the frames that are far enough from the last chosen
// one to add parallax, and near enough to share most of its view. With a `stride_share` below
// 1, the view need move only that share of the usual way.
std::unique_ptr<FrameChooser> MakeMotionFrameChooser(ChosenFrameSink sink, double stride_share = 1);

}  // namespace tiepoint
