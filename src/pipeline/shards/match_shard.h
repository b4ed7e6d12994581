#pragma once

#include "pipeline/job/job.h"

namespace tiepoint {

// Matches and verifies the shard's share of the pairs that are due, and finishes its file.
Summary RunMatchShard(const Request& request, Progress& progress);

}  // namespace tiepoint
