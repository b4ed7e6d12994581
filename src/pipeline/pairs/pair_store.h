#pragma once

// Each records a pair's progress in the job's scene, and posts it to the writer.

#include "pipeline/pairs/pair_task.h"

namespace tiepoint {

// Returns how many were new.
std::size_t PlanPairs(Job& job, std::span<const ImagePair> pairs);

// In place of all that the pair has, and in the database's order.
void StoreForeignMatches(Job& job, ImagePair pair, Matches matches);

// Records that the task has been matched, and returns what stores that in place of all it had.
DatabaseWriter::Task TakeRawMatches(const Job& job, PairTask& task);

// In the database's order of the two images.
struct PairResult {
  TwoViewGeometry geometry;
  PairOutcome outcome;
  PairCounts counts;
  InlierCells cells;
};

// With the task's raw matches, if they are new.
void StoreVerified(Job& job, PairTask& task, PairResult result);

}  // namespace tiepoint
