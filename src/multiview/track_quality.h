#pragma once

#include "multiview/tracks.h"

namespace tiepoint {

// Returns the ids of all tracks, with those that serve a mapper best first.
//
// A track's quality is its support, divided by the mean scale of its keypoints and by its number of
// features per keypoint. Large features are located less precisely, and a second orientation costs
// a mapper time but tells it nothing new.
//
// The support is the least number of inliers that link any of the track's observations to the
// others. It grows with the length, but length alone would favour the tracks that a false match has
// lengthened, and few inliers confirm those. A guided match counts half, because it had fewer
// rivals to beat.
std::vector<TrackId> RankTracks(const MatchGraph& graph, const Tracks& tracks, int threads);

}  // namespace tiepoint
