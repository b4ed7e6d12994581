#pragma once

// The second look: the weak pairs of weak images are matched again with no ratio test, and verified
// by their affine patches. docs/hard-scenes.md explains the method.

#include "pipeline/pairs/pair_scheduler.h"

namespace tiepoint {

// Gives a second look to the pairs that are due one and have not had it, and takes it back from
// those that no longer are. Every pair must have had its first look.
void TakeSecondLooks(const PairStageOptions& options, PairScheduler& scheduler, Store& store);

}  // namespace tiepoint
