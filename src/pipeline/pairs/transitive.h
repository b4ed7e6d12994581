#pragma once

#include "pipeline/pairs/match_stage.h"

namespace tiepoint {

// Matches the pairs that have a verified neighbour in common, so many times over.
void MatchTransitively(Job& job, MatchRounds& rounds, int iterations);

}  // namespace tiepoint
