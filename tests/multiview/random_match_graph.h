#pragma once

#include "multiview/match_graph.h"

namespace tiepoint::test {

// Describes a strip of images, each of which sees a random part of the points near it.
struct MatchGraphShape {
  int images = 12;
  int points_per_step = 150;
  // A point can be seen from this many images in a row.
  int overlap = 5;
  // This share of the inliers goes to a wrong feature.
  double false_share = 0.05;
  // This share of the keypoints has a second orientation.
  double repeated_share = 0.15;
};

// Makes a graph in which a keypoint is in at most one unguided inlier of each pair, as after a
// cross-check. Some images see few points, so that there are weak images and weak pairs.
MatchGraph RandomMatchGraph(const MatchGraphShape& shape, unsigned seed);

// Returns a graph of images that each have this many features, all alike.
MatchGraph MatchGraphOf(std::size_t images, std::size_t features, std::vector<MatchedPair> pairs);

}  // namespace tiepoint::test
