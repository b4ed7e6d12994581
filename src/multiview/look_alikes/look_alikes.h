#pragma once

// Finds the pairs that match two copies of an object. docs/look-alikes.md explains the method.

#include "multiview/look_alikes/open_model.h"
#include "multiview/look_alikes/trust.h"

namespace tiepoint {

// What is known of a match graph's images and pairs, besides the matches.
struct LookAlikeContext {
  // This has each kind of place that may prove meaningful, such as capture order and GPS.
  std::vector<ImagePlaces> places = {};
  // This tells whether a pair is beyond doubt, as it is if the user keeps it.
  std::function<bool(const MatchedPair&)> is_certain = [](const MatchedPair&) { return false; };
  SceneLoader load_scene;
};

// Both lists have indices into the graph's pairs, in ascending order.
struct LookAlikes {
  std::vector<std::size_t> rejected = {};
  // These pairs stay, but there is evidence against them, or nearly as much for a rejected rival.
  std::vector<std::size_t> disputed = {};
};

// Each pair must have an unguided inlier. The rejected pairs never split the graph.
LookAlikes FindLookAlikes(const MatchGraph& graph, const LookAlikeContext& context,
                          const AlignmentRuntime& runtime);

}  // namespace tiepoint
