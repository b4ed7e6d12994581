#pragma once

#include <algorithm>
#include <limits>

#include "base/large_buffer.h"
#include "multiview/match_graph.h"

namespace tiepoint {

using TrackId = std::uint32_t;
constexpr TrackId kNoTrack = std::numeric_limits<TrackId>::max();

// A keypoint of a track: an image, and the index there of the keypoint's first feature.
struct Observation {
  std::uint32_t image;
  std::uint32_t index;

  auto operator<=>(const Observation&) const = default;
};

// Sets of two or more keypoints that each show one point of the scene. They are numbered in the
// order of their first observations.
struct Tracks {
  std::size_t size() const { return starts.size() - 1; }

  // Returns a track's observations, in the order of their images.
  std::span<const Observation> operator[](std::size_t track) const {
    return std::span(observations).subspan(starts[track], starts[track + 1] - starts[track]);
  }

  bool operator==(const Tracks&) const = default;

  // These are the observations of all tracks, track after track.
  LargeVector<Observation> observations = {};
  // Each track begins at this index of `observations`, and the last element is where they all end.
  std::vector<std::uint32_t> starts = {0};
  // This has the track of each FeatureId, or kNoTrack.
  LargeVector<TrackId> track_of_feature = {};
};

// Returns how many of the `available` threads are worth using on a graph with this many inliers.
// The loops are short, so more would spend their time waiting for each other.
inline int ThreadsForTracks(std::size_t inliers, int available) {
  constexpr std::size_t kInliersPerThread = 80'000;
  return static_cast<int>(std::min<std::size_t>(1 + inliers / kInliersPerThread, available));
}

// Joins the graph's inliers into tracks that have at most one keypoint in each image.
//
// The result is that of Kruskal's algorithm on the inliers, strongest first, when it refuses every
// merge that would bring two keypoints of one image together. All unguided inliers are stronger
// than all guided ones. Within each kind, those of a stronger pair come first, and then the earlier
// ones. A track that would clash is thus cut at its weakest links.
Tracks BuildTracks(const MatchGraph& graph, int threads);

// Returns the track that holds both features of one of the pair's inliers, or kNoTrack if the
// inlier was cut.
inline TrackId TrackOfInlier(const MatchGraph& graph, const Tracks& tracks, const MatchedPair& pair,
                             Match inlier) {
  const TrackId track = tracks.track_of_feature[graph.IdOf(pair.first, inlier.first)];
  return track == tracks.track_of_feature[graph.IdOf(pair.second, inlier.second)] ? track
                                                                                  : kNoTrack;
}

}  // namespace tiepoint
