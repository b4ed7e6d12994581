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
// It also ends when this share of them are lost, since those that remain are the slowest.
constexpr double kMaxLostCornerShareInStep = 0.5;
// Corners are tracked to whole pixels of the finest level, so a step is at least this many of them.
constexpr double kMinStepShiftPx = 3;
// The part is judged over at least this many steps, in which its corners cover most of its radius.
constexpr std::size_t kMinStepsToJudgeMovingPart = 6;
// Earlier steps are forgotten, so that a hand which has set the object down does not count for
// long.
constexpr std::size_t kMaxStepsToJudgeMovingPart = 16;
// The part stays in place if its centre drifts by less than this share of its corners' path. The
// share is 1 for something that passes, and a third or more while that is partly out of view.
constexpr double kMaxDriftPerCornerPath = 0.2;

bool EndsStep(const MovingPart& part) {
  if (part.lost_corner_share == 1) return true;
  return part.shift_px >= kMinStepShiftPx &&
         (part.shift_px >= kStepShiftPerRadius * part.radius_px ||
          part.lost_corner_share > kMaxLostCornerShareInStep);
}

}  // namespace

std::vector<SharedMeasuredFrame> TurningObjectFollower::Add(const SharedMeasuredFrame& current) {
  const std::optional<MovingPart> part =
      step_start_ ? step_start_->pyramid.PartMovingTo(current->pyramid) : std::nullopt;
  if (part && !EndsStep(*part)) return {};
  step_start_ = current;
  const bool is_lost = part && part->lost_corner_share == 1;
  // An object that is known to turn may show a blank side for a step or two.
  if (!part || (is_lost && !StaysInPlace())) {
    latest_steps_.clear();
    held_back_.clear();
    return {};
  }
  if (held_back_.size() == kMinStepsToJudgeMovingPart) held_back_.erase(held_back_.begin());
  held_back_.push_back(current);
  if (is_lost) return {};
  if (latest_steps_.size() == kMaxStepsToJudgeMovingPart) latest_steps_.pop_front();
  latest_steps_.push_back(*part);
  if (!StaysInPlace()) return {};
  return std::exchange(held_back_, {});
}

// A single centre is noisy, so the drift is twice that between the means of the two halves.
bool TurningObjectFollower::StaysInPlace() const {
  const std::size_t count = latest_steps_.size();
  if (count < kMinStepsToJudgeMovingPart) return false;
  const std::size_t half = count / 2;
  double drift_x = 0;
  double drift_y = 0;
  for (std::size_t i = 0; i < half; ++i) {
    const MovingPart& later = latest_steps_[count - half + i];
    drift_x += 2 * (later.centre_x - latest_steps_[i].centre_x) / half;
    drift_y += 2 * (later.centre_y - latest_steps_[i].centre_y) / half;
  }
  // An object off the axis sways by up to its radius. What has come in from the edge gets no such
  // allowance.
  const bool may_sway = std::ranges::none_of(latest_steps_, &MovingPart::reaches_edge);
  double max_drift_px = 0;
  for (const MovingPart& part : latest_steps_)
    max_drift_px +=
        kMaxDriftPerCornerPath * part.shift_px + (may_sway ? part.radius_px / count : 0);
  return std::hypot(drift_x, drift_y) < max_drift_px;
}

}  // namespace tiepoint
