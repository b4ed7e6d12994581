#pragma once

// Which of a pair's results are out of date. Another program's stand, unless the job is forced.

#include "pipeline/pair_task.h"

namespace tiepoint {

bool HasCurrentMatches(const Job& job, const PairTask& task);

// The task's `needs_matching` must be set.
bool HasCurrentGeometry(const Job& job, const PairTask& task);

// Whether its two images have features that cannot be compared.
bool AreUnlike(const Job& job, const PairTask& task);

// Says what the job leaves out of date or to other programs, and throws if the latter is damaged.
void ReviewPairs(Job& job);

}  // namespace tiepoint
