// Kruskal's algorithm is serial, but the order of the links matters only where they clash. So all
// threads first find the graph's connected components, in any order. Those that have at most one
// keypoint in each image are tracks already, and the others are cut, each independently.
//
// Throughout, a set of features is named by its root, which is its lowest FeatureId.

#include "multiview/tracks.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/openmp_for.h"
#include "multiview/clashes.h"

namespace tiepoint {
namespace {

// A union-find structure that any number of threads may change at once. Each node's parent is a
// lower id, so the roots do not depend on the order of the joins.
class ConcurrentDisjointSets {
 public:
  explicit ConcurrentDisjointSets(std::span<FeatureId> parents) : parents_(parents) {}

  FeatureId Root(FeatureId node) const {
    FeatureId parent = ParentOf(node).load(kRelaxed);
    while (true) {
      const FeatureId grandparent = ParentOf(parent).load(kRelaxed);
      if (grandparent == parent) return parent;
      // This shortens the path, unless another thread has just done so.
      ParentOf(node).compare_exchange_weak(parent, grandparent, kRelaxed);
      node = grandparent;
      parent = ParentOf(node).load(kRelaxed);
    }
  }

  void Join(FeatureId a, FeatureId b) const {
    while (true) {
      a = Root(a);
      b = Root(b);
      if (a == b) return;
      if (a > b) std::swap(a, b);
      FeatureId expected = b;
      if (ParentOf(b).compare_exchange_weak(expected, a, kRelaxed)) return;
    }
  }

  // Makes the node's parent its root. No thread may be joining meanwhile.
  void PointAtRoot(FeatureId node) const { ParentOf(node).store(Root(node), kRelaxed); }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  std::atomic_ref<FeatureId> ParentOf(FeatureId node) const {
    return std::atomic_ref(parents_[node]);
  }

  std::span<FeatureId> parents_;
};

// Calls `visit(id, image, index)` for every feature. Each image's are visited in order, on one
// thread.
template <class Visit>
void ForEachFeature(const MatchGraph& graph, int threads, const Visit& visit) {
  OpenMpParallelFor(graph.image_count(), threads, [&](std::size_t image) {
    const std::size_t count = graph.FeaturesOf(image).size();
    for (std::uint32_t index = 0; index < count; ++index)
      visit(graph.IdOf(image, index), static_cast<std::uint32_t>(image), index);
  });
}

// Returns the root of each feature's connected component.
LargeVector<FeatureId> FindComponentRoots(const MatchGraph& graph, int threads) {
  LargeVector<FeatureId> parents(graph.feature_count());
  ForEachFeature(graph, threads, [&](FeatureId id, std::uint32_t image, std::uint32_t index) {
    parents[id] = graph.FeaturesOf(image)[index].repeats_position ? parents[id - 1] : id;
  });
  const ConcurrentDisjointSets sets(parents);
  OpenMpParallelFor(graph.pairs().size(), threads, [&](std::size_t i) {
    const MatchedPair& pair = graph.pairs()[i];
    for (const Match inlier : pair.inliers)
      sets.Join(graph.IdOf(pair.first, inlier.first), graph.IdOf(pair.second, inlier.second));
  });
  ForEachFeature(graph, threads, [&](FeatureId id, auto...) { sets.PointAtRoot(id); });
  return parents;
}

// Replaces each root's count in `tracks.track_of_feature` with the id of its track, or with
// kNoTrack, and makes room for the observations.
void NumberTracks(const MatchGraph& graph, std::span<const FeatureId> roots, int threads,
                  Tracks& tracks) {
  LargeVector<std::uint32_t>& elements = tracks.track_of_feature;
  // These are the roots and lengths of the tracks that begin in each image.
  std::vector<std::vector<std::pair<FeatureId, std::uint32_t>>> begun(graph.image_count());
  ForEachFeature(graph, threads, [&](FeatureId id, std::uint32_t image, std::uint32_t /*index*/) {
    if (roots[id] != id) return;
    const std::uint32_t others = std::exchange(elements[id], kNoTrack);
    if (others > 0) begun[image].emplace_back(id, others + 1);
  });
  tracks.starts = {0};
  for (const auto& of_image : begun) {
    for (const auto& [root, length] : of_image) {
      elements[root] = static_cast<TrackId>(tracks.size());
      tracks.starts.push_back(tracks.starts.back() + length);
    }
  }
  tracks.observations.resize(tracks.starts.back());
}

// Makes a track of each set that has several keypoints, whether or not they clash. It reuses the
// memory of `tracks`.
void GroupByRoot(const MatchGraph& graph, std::span<const FeatureId> roots, int threads,
                 Tracks& tracks) {
  // At first a root's element counts the other keypoints of its set, and the element of each of
  // those holds its place in the track.
  LargeVector<std::uint32_t>& elements = tracks.track_of_feature;
  elements.resize(roots.size());
  ForEachFeature(graph, threads, [&](FeatureId id, auto...) { elements[id] = 0; });
  ForEachFeature(graph, threads, [&](FeatureId id, std::uint32_t image, std::uint32_t index) {
    if (roots[id] != id && !graph.FeaturesOf(image)[index].repeats_position)
      elements[id] =
          1 + std::atomic_ref(elements[roots[id]]).fetch_add(1, std::memory_order_relaxed);
  });
  NumberTracks(graph, roots, threads, tracks);
  ForEachFeature(graph, threads, [&](FeatureId id, std::uint32_t image, std::uint32_t index) {
    const TrackId track = elements[roots[id]];
    const std::uint32_t place = roots[id] == id ? 0 : std::exchange(elements[id], track);
    if (track != kNoTrack && !graph.FeaturesOf(image)[index].repeats_position)
      tracks.observations[tracks.starts[track] + place] = {image, index};
  });
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
    const auto all = tracks.observations.begin();
    std::sort(all + tracks.starts[track], all + tracks.starts[track + 1]);
  });
}

}  // namespace

Tracks BuildTracks(const MatchGraph& graph, int threads) {
  LargeVector<FeatureId> roots = FindComponentRoots(graph, threads);
  Tracks tracks;
  GroupByRoot(graph, roots, threads, tracks);
  if (CutClashingComponents(graph, tracks, roots, threads))
    GroupByRoot(graph, roots, threads, tracks);
  return tracks;
}

}  // namespace tiepoint
