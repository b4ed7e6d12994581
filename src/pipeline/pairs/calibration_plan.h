#pragma once

#include <span>
#include <vector>

#include "pipeline/job/job.h"
#include "pipeline/pairs/pair_task.h"

namespace tiepoint {

// A camera that is due for calibration, and the bounded, repeatable sample of its pairs to use.
struct CalibrationPlan {
  CameraId camera;
  std::vector<Hash> photos;  // Sorted.
  Hash pairs_hash = 0;
  std::vector<PairTask*> pairs;
  // These have a photo of another camera too. They test a prior that `pairs` are too few to test.
  std::vector<PairTask*> mixed_pairs;
};

// `tasks` are all pairs that have raw matches or will get them.
std::vector<CalibrationPlan> PlanCalibrations(const Job& job, std::span<PairTask> tasks);

// The plan's pairs must have their matches.
void CalibrateAndStore(Job& job, const CalibrationPlan& plan);

}  // namespace tiepoint
