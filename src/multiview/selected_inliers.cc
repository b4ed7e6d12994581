#include "multiview/selected_inliers.h"

#include <algorithm>

#include "base/disjoint_sets.h"
#include "base/openmp_for.h"

namespace tiepoint {
namespace {

// Removes the inliers for which `is_wanted` is false, except for the first `spared` of those.
template <class Predicate>
void KeepInliers(MatchedPair& pair, const Predicate& is_wanted, std::size_t spared) {
  pair.KeepInliersIf([&](Match inlier) {
    if (is_wanted(pair, inlier)) return true;
    if (spared == 0) return false;
    --spared;
    return true;
  });
}

// Returns how many wanted inliers the pair lacks for a mapper to use it.
template <class Predicate>
std::size_t CountLackingInliers(const MatchedPair& pair, const Predicate& is_wanted) {
  std::size_t lacking = kMinInliersForMappers;
  for (std::size_t i = 0; i < pair.inliers.size() && lacking > 0; ++i) {
    if (is_wanted(pair, pair.inliers[i])) --lacking;
  }
  return lacking;
}

}  // namespace

std::vector<MatchedPair> KeepInliersOfTiePoints(MatchGraph graph, const Tracks& tracks,
                                                std::span<const std::uint8_t> is_selected,
                                                int threads) {
  std::vector<MatchedPair> pairs = graph.TakePairs();
  const auto is_of_tie_point = [&](const MatchedPair& pair, Match inlier) {
    const TrackId track = TrackOfInlier(graph, tracks, pair, inlier);
    return track != kNoTrack && is_selected[track] != 0;
  };
  std::vector<std::size_t> lacking(pairs.size());
  OpenMpParallelFor(pairs.size(), threads, [&](std::size_t i) {
    lacking[i] = CountLackingInliers(pairs[i], is_of_tie_point);
    if (lacking[i] == 0) KeepInliers(pairs[i], is_of_tie_point, /*spared=*/0);
  });
  DisjointSets groups(graph.image_count());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (lacking[i] == 0) groups.Join(pairs[i].first, pairs[i].second);
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (lacking[i] == 0) continue;
    MatchedPair& pair = pairs[i];
    const bool is_bridge =
        pair.inliers.size() >= kMinInliersForMappers && groups.Join(pair.first, pair.second);
    KeepInliers(pair, is_of_tie_point, is_bridge ? lacking[i] : 0);
  }
  return pairs;
}

}  // namespace tiepoint
