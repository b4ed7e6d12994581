// Kruskal's algorithm is serial, but the order of the links matters only where they clash. So all
// threads first find the graph's connected components, in any order. Those that have at most one
// keypoint in each image are tracks already, and the others are cut, each independently.
//
// Throughout, a set of features is named by its root, which is its lowest FeatureId.

#include "multiview/tracks.h"

#include <algorithm>
#include <atomic>
#include <boost/container/small_vector.hpp>
#include <numeric>
#include <utility>

#include "base/disjoint_sets.h"
#include "base/pooled_for.h"

namespace tiepoint {
namespace {

// A union-find structure that any number of threads may change at once. Each node's parent is a
// lower id, so the roots do not depend on the order of the joins (Anderson and Woll, 1991).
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
std::vector<FeatureId> FindComponentRoots(const MatchGraph& graph, int threads) {
  std::vector<FeatureId> parents(graph.feature_count());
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

// Replaces each root's count in `tracks.track_of_feature` with the id of its track, or with kNoTrack,
// and makes room for the observations.
void NumberTracks(const MatchGraph& graph, std::span<const FeatureId> roots, int threads,
                  Tracks& tracks) {
  std::vector<std::uint32_t>& elements = tracks.track_of_feature;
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
  std::vector<std::uint32_t>& elements = tracks.track_of_feature;
  elements.assign(roots.size(), 0);
  ForEachFeature(graph, threads, [&](FeatureId id, std::uint32_t image, std::uint32_t index) {
    if (roots[id] != id && !graph.FeaturesOf(image)[index].repeats_position)
      elements[id] = 1 + std::atomic_ref(elements[roots[id]]).fetch_add(1, std::memory_order_relaxed);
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

// An inlier of a component that clashes. Its ends are indices among the component's observations.
struct Link {
  std::uint32_t first;
  std::uint32_t second;
};

// The links of the components that clash, each component's strongest first.
struct ContestedLinks {
  std::span<const Link> Of(std::size_t component) const {
    return std::span(links).subspan(starts[component], starts[component + 1] - starts[component]);
  }

  std::vector<Link> links;
  std::vector<std::size_t> starts;
};

// Returns the index of the observation that stands for this feature, which may be a later
// orientation of it.
std::uint32_t IndexAmong(std::span<const Observation> observations, Observation feature) {
  return std::ranges::upper_bound(observations, feature) - observations.begin() - 1;
}

ContestedLinks FindContestedLinks(const MatchGraph& graph, const Tracks& components, int threads) {
  std::vector<std::uint8_t> clashes(components.size());
  OpenMpParallelForInChunks(components.size(), threads, [&](std::size_t component) {
    const std::span<const Observation> all = components[component];
    clashes[component] = std::ranges::adjacent_find(all, {}, &Observation::image) != all.end();
  });
  // The pairs are ranked by strength. A batch has one pair's unguided links, or its guided ones,
  // and the batches are in order of strength too.
  const std::size_t pair_count = graph.pairs().size();
  std::vector<std::size_t> ranked(pair_count);
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(),
                           [&](std::size_t i) { return graph.pairs()[i].unguided_count; });
  std::vector<std::vector<std::pair<TrackId, Link>>> batches(2 * pair_count);
  OpenMpParallelFor(pair_count, threads, [&](std::size_t rank) {
    const MatchedPair& pair = graph.pairs()[ranked[rank]];
    for (std::size_t i = 0; i < pair.inliers.size(); ++i) {
      const Match inlier = pair.inliers[i];
      const TrackId component = components.track_of_feature[graph.IdOf(pair.first, inlier.first)];
      if (clashes[component] == 0) continue;
      const Link link{IndexAmong(components[component], {pair.first, inlier.first}),
                      IndexAmong(components[component], {pair.second, inlier.second})};
      batches[i < pair.unguided_count ? rank : pair_count + rank].emplace_back(component, link);
    }
  });
  // This is a stable counting sort by component, which fills each from its end.
  ContestedLinks contested{.links = {}, .starts = std::vector<std::size_t>(components.size() + 1)};
  for (const auto& batch : batches) {
    for (const auto& [component, link] : batch) ++contested.starts[component];
  }
  std::partial_sum(contested.starts.begin(), contested.starts.end(), contested.starts.begin());
  contested.links.resize(contested.starts.back());
  for (; !batches.empty(); batches.pop_back()) {
    for (auto entry = batches.back().rbegin(); entry != batches.back().rend(); ++entry)
      contested.links[--contested.starts[entry->first]] = entry->second;
  }
  return contested;
}

// Joins a component's observations along each link in turn, unless that would make a clash.
DisjointSets JoinWithoutClashes(std::span<const Observation> observations,
                                std::span<const Link> links) {
  DisjointSets sets(observations.size());
  // Each set's root has the set's images, in ascending order.
  std::vector<boost::container::small_vector<std::uint32_t, 10>> images(observations.size());
  for (std::size_t i = 0; i < observations.size(); ++i) images[i] = {observations[i].image};
  for (const Link link : links) {
    std::size_t larger = sets.Root(link.first);
    std::size_t smaller = sets.Root(link.second);
    if (larger == smaller) continue;
    if (images[larger].size() < images[smaller].size()) std::swap(larger, smaller);
    auto& joined = images[larger];
    const auto is_taken = [&](std::uint32_t image) {
      return std::ranges::binary_search(joined, image);
    };
    if (std::ranges::any_of(images[smaller], is_taken)) continue;
    for (const std::uint32_t image : images[smaller])
      joined.insert(std::ranges::upper_bound(joined, image), image);
    sets.Join(larger, smaller);
  }
  return sets;
}

// Gives the features of a component that clashes the roots of the tracks that it is cut into.
void CutComponent(const MatchGraph& graph, std::span<const Observation> observations,
                  std::span<const Link> links, std::span<FeatureId> roots) {
  DisjointSets sets = JoinWithoutClashes(observations, links);
  constexpr FeatureId kNotSeen = std::numeric_limits<FeatureId>::max();
  std::vector<FeatureId> lowest_of_set(observations.size(), kNotSeen);
  for (std::size_t i = 0; i < observations.size(); ++i) {
    const auto [image, index] = observations[i];
    const FeatureId id = graph.IdOf(image, index);
    FeatureId& root = lowest_of_set[sets.Root(i)];
    root = std::min(root, id);
    std::ranges::fill(roots.subspan(id, graph.CountOrientations(image, index)), root);
  }
}

}  // namespace

Tracks BuildTracks(const MatchGraph& graph, int threads) {
  std::vector<FeatureId> roots = FindComponentRoots(graph, threads);
  Tracks tracks;
  GroupByRoot(graph, roots, threads, tracks);
  const ContestedLinks contested = FindContestedLinks(graph, tracks, threads);
  if (contested.links.empty()) return tracks;
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t component) {
    const std::span<const Link> links = contested.Of(component);
    if (!links.empty()) CutComponent(graph, tracks[component], links, roots);
  });
  GroupByRoot(graph, roots, threads, tracks);
  return tracks;
}

}  // namespace tiepoint
