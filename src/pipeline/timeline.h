#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/stopwatch.h"

namespace tiepoint {

// Stages overlap, so their spans add up to more than the job's.
struct StageTime {
  std::string name;
  double begin_seconds = 0;  // Of its first work, from the start of the job.
  double end_seconds = 0;
  double busy_seconds = 0;  // Summed over its threads.
};

class Timeline {
 public:
  // Calls `work`, counts its time towards `stage`, and returns its result. For any thread.
  template <class Work>
  auto Time(std::string_view stage, const Work& work) {
    const Span span{*this, stage, Seconds()};
    return work();
  }

  double Seconds() const { return clock_.Seconds(); }

  // In the order in which they began.
  std::vector<StageTime> Stages();

 private:
  struct Span {
    ~Span() { timeline.Add(stage, begin); }

    Timeline& timeline;
    std::string_view stage;
    double begin;
  };

  void Add(std::string_view stage, double begin);

  Stopwatch clock_;
  std::mutex mutex_;
  std::vector<StageTime> stages_;
};

}  // namespace tiepoint
