#pragma once

// Photos that follow each other in a capture, or that have nearly the same GPS position, are likely
// to show the same copy of an object. But names and positions may mean nothing, so each collection
// must first prove that they do.

#include <optional>

#include "multiview/look_alikes/pair_evidence.h"

namespace tiepoint {

// This has each image's place along the order of capture, or in space, if it has one.
using ImagePlaces = std::vector<std::optional<Eigen::Vector3d>>;

// How much a pair is to be believed, before any model has judged it.
struct PairTrust {
  // Only the ratio of two scores has a meaning.
  double score = 0;
  // These tell whether places of a proven kind put the two images no further apart than those of
  // most pairs, and whether any put them further.
  bool is_nearby = false;
  bool is_distant = false;
};

// Returns the trust in each of the graph's pairs. `places` has each kind of place that is known.
// The images must be numbered in an order that has nothing to do with their places.
std::vector<PairTrust> MeasureTrust(const MatchGraph& graph, std::span<const PairEvidence> evidence,
                                    std::span<const ImagePlaces> places);

}  // namespace tiepoint
