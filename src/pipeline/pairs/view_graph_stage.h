#pragma once

#include "pipeline/job/job.h"

namespace tiepoint {

// Rejects the verified pairs that contradict the others, and restores those that no longer do.
void CheckViewGraph(Job& job);

}  // namespace tiepoint
