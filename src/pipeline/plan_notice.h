#pragma once

#include <optional>
#include <string>

#include "pairing/rules.h"
#include "pipeline/job.h"

namespace tiepoint {

// How the first round chose its pairs, and roughly how long all will take on the job's devices.
// `placed` is the number of images with a plausible position, if that is known.
std::string DescribePlan(Job& job, const PairingMethods& methods, std::size_t images,
                         std::optional<std::size_t> placed, std::size_t due_pairs);

}  // namespace tiepoint
