#pragma once

#include "pipeline/pairs/calibration_plan.h"
#include "pipeline/pairs/matcher_pool.h"

namespace tiepoint {

// Runs the match, calibration, verify and guided stages on threads, so that they overlap. It
// decides when each runs, and never what any of them computes.
class PairScheduler {
 public:
  PairScheduler(const PairStageOptions& options, Store& store, Runtime& runtime)
      : options_(options),
        store_(store),
        runtime_(runtime),
        matchers_(options.match, store, runtime) {}

  // Calibrates the cameras, and then completes and stores each task. Every task must have raw
  // matches or be able to get them, and `tasks` must include the pairs that calibration uses.
  void Run(std::vector<PairTask> tasks, std::span<const CalibrationInputs> calibrations = {});

  // Calibrates the cameras, and matches only those of the tasks that the `calibrations` sample.
  void Calibrate(std::vector<PairTask> tasks, std::span<const CalibrationInputs> calibrations);

  // Finds and stores the raw matches of tasks that need them, and does nothing more.
  void MatchOnly(std::vector<PairTask> tasks);

  // These two count the pairs so far that got new raw matches, and new geometry.
  std::size_t pairs_matched() const { return pairs_matched_; }
  std::size_t pairs_checked() const { return pairs_checked_; }

 private:
  class Round;

  const PairStageOptions& options_;
  Store& store_;
  Runtime& runtime_;
  MatcherPool matchers_;
  std::size_t pairs_matched_ = 0;
  std::size_t pairs_checked_ = 0;
};

}  // namespace tiepoint
