// The clip is judged in short steps, each long enough to rise above the tracker's noise. A step
// zooms if the picture grows or shrinks with next to no parallax. For a camera on the move, a zoom
// begins where the picture suddenly grows faster with no change in its parallax, and lasts until
// that speed is gone again. A change of lens is too large for the tracker, so
// at a jump between two frames, magnified copies of each are tried.

#include "video/zoom_finder.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tiepoint {
namespace {

// A step ends when the scale has changed by this share, the view has shifted by this share of the
// image's side, or this much time has passed.
constexpr double kMaxScaleChangeInStep = 0.04;
constexpr double kMaxShiftInStep = 0.04;
constexpr double kMaxSecondsInStep = 0.3;
// A step must zoom by this share, and by this share in a second. Flat ground shows no parallax to a
// drone that sinks towards it, but grows more slowly.
constexpr double kMinZoomInStep = 0.01;
constexpr double kMinZoomPerSecond = 0.08;
// A change of scale is a zoom if the parallax is at most this share of it.
constexpr double kMaxParallaxShareOfZoom = 0.15;
// It is no zoom if the move in the step before it would explain more than this share of it.
constexpr double kMaxShareOfZoomByMoving = 0.7;
// The parallax's share may be this large for a camera that was already moving, if the earlier step
// explains all but the second share of its parallax.
constexpr double kMaxParallaxShareOfZoomOnTheMove = 0.3;
constexpr double kMaxParallaxShareLeftByEarlierStep = 0.5;
// A move may hide a part of a zoom, but the picture must show this share of it.
constexpr double kMinShareOfZoomInPicture = 0.5;
// A zoom that parallax blurs has ended when it falls below this share of its top speed.
constexpr double kMinShareOfTopZoomSpeed = 0.4;
// The steps of a zoom must change the scale by this share in all.
constexpr double kMinScaleChangeOfZoom = 0.1;
// A fit that leaves this much parallax has followed corners to others that only look like them.
constexpr double kMinParallaxOfJump = 0.25;
// A change of lens is sought at the powers of this factor, up to 5.2. The tracker bridges the rest.
constexpr double kLensChangeSearchFactor = 1.2;
constexpr int kLensChangeSearchSteps = 9;

bool LooksLikeZoom(const ZoomFit& fit) {
  return fit.parallax <= kMaxParallaxShareOfZoom * std::abs(fit.log_scale);
}

bool IsJump(const std::optional<ZoomFit>& fit) {
  return !fit || std::abs(fit->log_scale) >= kMinScaleChangeOfZoom ||
         fit->parallax >= kMinParallaxOfJump;
}

// Returns the logarithm of the scale at which one frame shows the middle of the other, or 0.
double LogScaleOfLensChange(const MeasuredFrame& from, const MeasuredFrame& to) {
  ZoomFit best;
  for (int step = 1; step <= kLensChangeSearchSteps; ++step) {
    const double factor = std::pow(kLensChangeSearchFactor, step);
    for (const bool zooms_in : {true, false}) {
      const CornerPyramid magnified((zooms_in ? from : to).frame->luma, factor);
      const std::optional<ZoomFit> fit = FitZoom(magnified, (zooms_in ? to : from).pyramid);
      if (!fit || fit->tracked_share <= best.tracked_share) continue;
      best = *fit;
      best.log_scale = (zooms_in ? 1 : -1) * (fit->log_scale + std::log(factor));
    }
  }
  return LooksLikeZoom(best) ? best.log_scale : 0;
}

}  // namespace

void ZoomFinder::Add(const SharedMeasuredFrame& current) {
  if (!current->pyramid.HasEnoughCorners()) return;
  if (!step_start_) {
    step_start_ = previous_ = current;
    return;
  }
  std::optional<ZoomFit> fit = FitZoom(step_start_->pyramid, current->pyramid);
  if (IsJump(fit) && previous_ != step_start_) {
    EndStepAtPreviousFrame();
    fit = FitZoom(step_start_->pyramid, current->pyramid);
  }
  if (!fit || IsJump(fit)) {
    // The search is slow, so it is not repeated while every frame is a jump.
    double log_zoom = fit && LooksLikeZoom(*fit) ? fit->log_scale : 0;
    if (log_zoom == 0 && !IsJump(fit_to_previous_))
      log_zoom = LogScaleOfLensChange(*previous_, *current);
    const Step before_jump{nullptr, earlier_step_.seconds, earlier_step_.log_scale_by_moving};
    EndStep(current, log_zoom, log_zoom);
    EndZoom();
    earlier_step_ = before_jump;
  } else if (std::abs(fit->log_scale) >= kMaxScaleChangeInStep || fit->shift >= kMaxShiftInStep ||
             current->frame->seconds - step_start_->frame->seconds >= kMaxSecondsInStep) {
    EndStep(current, fit->log_scale, ZoomInStep(*current, *fit));
  }
  fit_to_previous_ = fit;
  previous_ = current;
}

void ZoomFinder::Finish() {
  EndStepAtPreviousFrame();
  EndZoom();
}

double ZoomFinder::ZoomInStep(const MeasuredFrame& end, const ZoomFit& fit) const {
  const double seconds = end.frame->seconds - step_start_->frame->seconds;
  const double min_zoom = std::max(kMinZoomInStep, kMinZoomPerSecond * seconds);
  if (std::abs(fit.log_scale) < min_zoom) return 0;
  if (earlier_step_.seconds <= 0) return LooksLikeZoom(fit) ? fit.log_scale : 0;
  const double length_ratio = seconds / earlier_step_.seconds;
  const double log_scale_by_moving = length_ratio * earlier_step_.log_scale_by_moving;
  // A walk loses its parallax where a wall fills the view, but goes on at the same pace.
  if (LooksLikeZoom(fit) && log_scale_by_moving / fit.log_scale <= kMaxShareOfZoomByMoving)
    return fit.log_scale;
  // The end of a zoom that went unnoticed looks like the start of the opposite one, but the picture
  // then hardly changes its scale in that direction.
  const auto is_plausible = [&](double zoom) {
    return std::abs(zoom) >= min_zoom && fit.log_scale / zoom >= kMinShareOfZoomInPicture;
  };
  if (open_zoom_.log_scale != 0) {
    const double zoom = fit.log_scale - log_scale_by_moving;
    const bool goes_on = zoom * open_zoom_.log_scale > 0 &&
                         std::abs(zoom) >= kMinShareOfTopZoomSpeed * open_zoom_.top_speed * seconds;
    return goes_on && is_plausible(zoom) ? zoom : 0;
  }
  if (!earlier_step_.start) return 0;
  // The step after a zoom may hold its last part.
  if (!zooms_.empty() && zooms_.back().last == earlier_step_.start->frame->number) return 0;
  const std::optional<ZoomFit> change = FitChangeOfZoom(
      earlier_step_.start->pyramid, step_start_->pyramid, end.pyramid, length_ratio);
  if (!change || !is_plausible(change->log_scale)) return 0;
  // Parallax that the earlier step explains shows that the camera has not just set off.
  const bool begins =
      change->parallax <= kMaxParallaxShareLeftByEarlierStep * fit.parallax &&
      change->parallax <= kMaxParallaxShareOfZoomOnTheMove * std::abs(change->log_scale);
  return begins ? change->log_scale : 0;
}

void ZoomFinder::EndStepAtPreviousFrame() {
  if (previous_ == step_start_) return;
  const ZoomFit fit = fit_to_previous_.value_or(ZoomFit());
  EndStep(previous_, fit.log_scale, ZoomInStep(*previous_, fit));
}

void ZoomFinder::EndStep(const SharedMeasuredFrame& end, double log_scale, double log_zoom) {
  if (log_zoom * open_zoom_.log_scale <= 0) {
    EndZoom();
    open_zoom_.first = step_start_->frame->number;
  }
  const double seconds = end->frame->seconds - step_start_->frame->seconds;
  open_zoom_.last = end->frame->number;
  open_zoom_.log_scale += log_zoom;
  if (seconds > 0)
    open_zoom_.top_speed = std::max(open_zoom_.top_speed, std::abs(log_zoom) / seconds);
  earlier_step_ = {std::exchange(step_start_, end), seconds, log_scale - log_zoom};
}

void ZoomFinder::EndZoom() {
  if (std::abs(open_zoom_.log_scale) >= kMinScaleChangeOfZoom) zooms_.push_back(open_zoom_);
  open_zoom_ = {};
}

std::size_t ZoomFinder::FirstFrameAtZoomOf(std::size_t frame) const {
  const auto later = std::ranges::lower_bound(zooms_, frame, {}, &Zoom::first);
  return later == zooms_.begin() ? 0 : std::min(frame, std::prev(later)->last);
}

}  // namespace tiepoint
