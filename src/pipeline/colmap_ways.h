#pragma once

// What COLMAP's commands do and Tiepoint's own do not.

#include "export/reader.h"
#include "pipeline/match_stage.h"
#include "pipeline/photo_source.h"

namespace tiepoint {

// Camera options are for the new photos, and the other images keep their cameras. If there are no
// new ones, options that are given are for all of `photos`.
void PinOtherCameras(Job& job, const std::vector<PhotoSource>& photos);

// Matches the pairs that have a verified neighbour in common, so many times over.
void MatchTransitively(Job& job, MatchRounds& rounds, int iterations);

// Stores raw matches between the database's own features, for the pairs that have none. Throws,
// before it writes, if any does not fit them.
void StoreListedMatches(Job& job, std::vector<ForeignPair> pairs);

}  // namespace tiepoint
