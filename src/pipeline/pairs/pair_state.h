#pragma once

// Which of a pair's results are out of date. Another program's stand, unless the job is forced.

#include "pipeline/pairs/pair_task.h"

namespace tiepoint {

bool HasCurrentMatches(const Job& job, const PairTask& task);

// The task's `needs_matching` must be set.
bool HasCurrentGeometry(const Job& job, const PairTask& task);

// Sets `needs_matching`, and drops the tasks that the job cannot do.
std::vector<PairTask> WorkableTasks(const Job& job, std::vector<PairTask> tasks);

// How many of the workable ones are yet to be verified.
std::size_t CountDue(const Job& job, std::vector<PairTask> tasks);

// Says what the job leaves out of date or to other programs, and throws if the latter is damaged.
void ReviewPairs(Job& job);

}  // namespace tiepoint
