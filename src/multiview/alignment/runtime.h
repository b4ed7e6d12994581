#pragma once

#include "base/timeline.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "tiepoint/error.h"

namespace tiepoint {

// What alignment runs with. Only the adjuster can change its result.
struct AlignmentRuntime {
  void ThrowIfStopped() const {
    if (stop.stop_requested()) throw Interrupted();
  }

  int threads;
  StageTimeline& timeline;
  // This is told, now and then, what share of the work is done.
  std::function<void(double)> report_progress = [](double /*share*/) {};
  // A stop request makes alignment throw Interrupted.
  std::stop_token stop = {};
  BundleAdjuster adjust = AdjustBundle;
};

}  // namespace tiepoint
