#pragma once

// Each stage does what is missing or out of date, and keeps the job's scene in step.

#include "image/photo_folder.h"
#include "pairing/pair_list.h"
#include "pipeline/job.h"

namespace tiepoint {

void ExtractFeatures(Job& job, const std::vector<PhotoFile>& photos);

// Adds the pairs of the pairing rule, and of the list, to those already planned.
void PlanPairs(Job& job, const std::optional<PairList>& list);

// Calibrates cameras on the way.
void MatchAndVerify(Job& job);

// Rejects the verified pairs that contradict the others, and restores those that no longer do.
void CheckViewGraph(Job& job);

}  // namespace tiepoint
