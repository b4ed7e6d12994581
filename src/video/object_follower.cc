// While the camera rests, the part of the picture that moves is followed in steps. The corners of
// something that passes by take the whole part with them, whereas those of a turning object move
// across a part that stays where it is. That shows only after several steps, whose frames are held
// back until then.

#include "video/object_follower.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tiepoint {
namespace {

// A step ends when the part's corners have moved by this share of its radius, which is a turn of
// about 9 degrees.
constexpr double kStepShiftPerRadius = 0.15;
// Corners are tracked to whole pixels of the finest level, so a step is at least this many of them.
constexpr double kMinStepShiftPx = 3;
// The part is judged over this many steps, in which its corners cover most of its radius.
constexpr std::size_t kStepsToJudgeMovingPart = 6;
// The part stays in place if its centre moves by less than this share of its corners' path. The
// share is a half even for something that is still coming into view.
constexpr double kMaxDriftPerCornerPath = 0.35;

}  // namespace

std::vector<SharedFrameWithCorners> TurningObjectFollower::Add(
    const SharedFrameWithCorners& current) {
  const std::optional<MovingPart> part =
      step_start_ ? step_start_->pyramid.PartMovingTo(current->pyramid) : std::nullopt;
  if (!part) {
    latest_steps_.clear();
    step_start_ = current;
    return {};
  }
  if (part->shift_px < std::max(kMinStepShiftPx, kStepShiftPerRadius * part->radius_px)) return {};
  step_start_ = current;
  latest_steps_.push_back({current, *part});
  if (latest_steps_.size() > kStepsToJudgeMovingPart) latest_steps_.pop_front();
  if (latest_steps_.size() < kStepsToJudgeMovingPart || !StaysInPlace()) return {};
  std::vector<SharedFrameWithCorners> frames;
  for (Step& step : latest_steps_) {
    if (step.end) frames.push_back(std::exchange(step.end, nullptr));
  }
  return frames;
}

// Each part is where its step began, so the last step's shift is not on the path.
bool TurningObjectFollower::StaysInPlace() const {
  const MovingPart& first = latest_steps_.front().part;
  const MovingPart& last = latest_steps_.back().part;
  double path_px = -last.shift_px;
  for (const Step& step : latest_steps_) path_px += step.part.shift_px;
  return std::hypot(last.centre_x - first.centre_x, last.centre_y - first.centre_y) <
         kMaxDriftPerCornerPath * path_px;
}

}  // namespace tiepoint
