#pragma once

// The match stage: two images' descriptors in, raw matches out.

#include "pipeline/pairs/pair_matcher.h"
#include "pipeline/pairs/pair_task.h"

namespace tiepoint {

// Matches a batch of pairs in one call to the device, and gives each task its raw matches, or the
// candidates of its second look.
void FindRawMatches(std::span<PairTask* const> tasks, PairMatcher& matcher);

}  // namespace tiepoint
