#include "base/timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>

// Some packages of the CUDA Toolkit leave out NVTX, which only names the stages for a profiler.
#if TIEPOINT_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

namespace tiepoint {

StageTimeline::ScopedStageTimer::ScopedStageTimer(StageTimeline& timeline, const char* stage,
                                                  bool busy)
    : timeline_(timeline), stage_(stage), busy_(busy), begin_seconds_(timeline.Seconds()) {
#ifdef NVTX_VERSION
  if (busy_) nvtxRangePushA(stage);
#endif
}

StageTimeline::ScopedStageTimer::~ScopedStageTimer() {
#ifdef NVTX_VERSION
  if (busy_) nvtxRangePop();
#endif
  const double end = timeline_.Seconds();
  const std::lock_guard lock(timeline_.mutex_);
  std::vector<StageTime>& stages = timeline_.stages_;
  auto time = std::ranges::find(stages, stage_, &StageTime::name);
  if (time == stages.end()) {
    time = stages.insert(time, {stage_, std::numeric_limits<double>::infinity()});
  }
  if (!busy_) {
    time->waiting_seconds += end - begin_seconds_;
    return;
  }
  time->busy_seconds += end - begin_seconds_;
  time->begin_seconds = std::min(time->begin_seconds, begin_seconds_);
  time->end_seconds = std::max(time->end_seconds, end);
}

std::vector<StageTime> StageTimeline::Stages() {
  const std::lock_guard lock(mutex_);
  std::vector<StageTime> stages = stages_;
  std::erase_if(stages, [](const StageTime& time) { return std::isinf(time.begin_seconds); });
  std::ranges::sort(stages, {}, &StageTime::begin_seconds);
  return stages;
}

}  // namespace tiepoint
