#pragma once

// What COLMAP's commands do and Tiepoint's own do not.

#include "export/reader.h"
#include "pipeline/match_stage.h"
#include "pipeline/photo_source.h"

namespace tiepoint {

// Makes the cameras of the images that are not among `photos` theirs alone, and for good: no later
// option changes them, and no other photo joins them.
void SetOtherCamerasApart(Job& job, const std::vector<PhotoSource>& photos);

// Matches the pairs that have a verified neighbour in common, so many times over.
void MatchTransitively(Job& job, MatchRounds& rounds, int iterations);

// Stores raw matches between the database's own features, for the pairs that have none. Throws,
// before it writes, if any does not fit them.
void StoreListedMatches(Job& job, std::vector<ForeignPair> pairs);

}  // namespace tiepoint
