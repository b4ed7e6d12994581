#pragma once

#include <string>

#include "pairing/first_round.h"
#include "pipeline/job/job.h"

namespace tiepoint {

// How the first round chose its pairs, and roughly how long all will take on the job's devices.
std::string DescribePlan(Job& job, const ChosenRules& rules, std::size_t images,
                         std::size_t due_pairs);

}  // namespace tiepoint
