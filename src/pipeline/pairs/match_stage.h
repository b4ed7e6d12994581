#pragma once

#include "pipeline/pairs/matchers.h"
#include "pipeline/pairs/pair_task.h"

namespace tiepoint {

// Matches and verifies a job's pairs, a round at a time. The first round also calibrates.
class MatchRounds {
 public:
  explicit MatchRounds(Job& job) : job_(job), matchers_(job) {}

  // A merge stops once the cameras are calibrated, and leaves the rest to shards.
  void Run(std::vector<PairTask> tasks);

 private:
  Job& job_;
  Matchers matchers_;
  bool calibrated_ = job_.IsMatchShard();
};

}  // namespace tiepoint
