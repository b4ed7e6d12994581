#include "pipeline/timeline.h"

#include <algorithm>

namespace tiepoint {

void Timeline::Add(std::string_view stage, double begin) {
  const std::lock_guard lock(mutex_);
  auto time = std::ranges::find(stages_, stage, &StageTime::name);
  if (time == stages_.end()) time = stages_.insert(time, {std::string(stage), begin});
  time->begin_seconds = std::min(time->begin_seconds, begin);
  time->end_seconds = Seconds();
  time->busy_seconds += time->end_seconds - begin;
}

std::vector<StageTime> Timeline::Stages() {
  const std::lock_guard lock(mutex_);
  std::ranges::sort(stages_, {}, &StageTime::begin_seconds);
  return stages_;
}

}  // namespace tiepoint
