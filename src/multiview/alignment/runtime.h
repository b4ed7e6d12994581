#pragma once

#include "base/timeline.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "tiepoint/error.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// What alignment runs with. Only the adjuster can change its result.
struct AlignmentRuntime {
  void ThrowIfStopped() const {
    if (stop.stop_requested()) throw Interrupted();
  }

  int threads;
  Progress& progress;
  StageTimeline& timeline;
  // A stop request makes alignment throw Interrupted.
  std::stop_token stop = {};
  BundleAdjuster adjust = AdjustBundle;
};

}  // namespace tiepoint
