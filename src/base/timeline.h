#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <vector>

#include "base/stopwatch.h"

namespace tiepoint {

// Stages overlap, so their spans add up to more than the job's.
struct StageTime {
  // Less the pauses of a stage that worked now and then.
  double Seconds() const { return std::min(end_seconds - begin_seconds, busy_seconds); }

  std::string name;
  double begin_seconds = 0;  // Of its first work, from the start of the job.
  double end_seconds = 0;
  double busy_seconds = 0;     // Summed over its threads.
  double waiting_seconds = 0;  // For input, or for room in the next stage's or the writer's queue.
};

// Any thread may use it. Stages are named by string literals.
class Timeline {
 public:
  // Calls `work`, counts its time towards `stage`, and returns its result. Profilers see it as an
  // NVTX range.
  template <class Work>
  auto Time(const char* stage, const Work& work) {
    const Span span(*this, stage, true);
    return work();
  }

  // The same for a call that waits for another stage.
  template <class Call>
  auto Wait(const char* stage, const Call& call) {
    const Span span(*this, stage, false);
    return call();
  }

  double Seconds() const { return clock_.Seconds(); }

  // Those that did any work, in the order in which they began.
  std::vector<StageTime> Stages();

 private:
  class Span {
   public:
    Span(Timeline& timeline, const char* stage, bool busy);
    ~Span();
    Span(const Span&) = delete;
    Span& operator=(const Span&) = delete;

   private:
    Timeline& timeline_;
    const char* stage_;
    bool busy_;
    double begin_;
  };

  Stopwatch clock_;
  std::mutex mutex_;
  std::vector<StageTime> stages_;
};

}  // namespace tiepoint
