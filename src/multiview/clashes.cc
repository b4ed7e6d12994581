#include "multiview/clashes.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "base/disjoint_sets.h"
#include "base/openmp_for.h"

namespace tiepoint {
namespace {

// An inlier of a component that clashes. Its ends are indices among the component's observations.
struct Link {
  std::uint32_t first;
  std::uint32_t second;
};

// Some inliers of one pair: either its unguided ones or its guided ones.
struct InlierBatch {
  const MatchedPair* pair;
  std::span<const Match> inliers;
};

// Returns all inliers, strongest first, as up to `count` runs of about equal length.
std::vector<std::vector<InlierBatch>> DivideInliersByStrength(const MatchGraph& graph, int count) {
  const std::size_t total = graph.CountInliers();
  std::vector<std::vector<InlierBatch>> runs(count);
  std::size_t before = 0;
  for (const bool is_guided : {false, true}) {
    for (const MatchedPair& pair : graph.pairs()) {
      const std::span<const Match> all = pair.inliers;
      const auto inliers =
          is_guided ? all.subspan(pair.unguided_count) : all.first(pair.unguided_count);
      runs[before * count / (total + 1)].push_back({&pair, inliers});
      before += inliers.size();
    }
  }
  return runs;
}

// The components that clash, numbered from 0, with the links of each in order of strength.
class ClashingComponents {
 public:
  ClashingComponents(const MatchGraph& graph, const Tracks& components, int threads)
      : graph_(graph), components_(components), numbers_(components.size()) {
    FindClashes(threads);
    if (!ids_.empty()) GatherLinks(threads);
  }

  std::size_t size() const { return ids_.size(); }
  std::span<const Observation> ObservationsOf(std::size_t number) const {
    return components_[ids_[number]];
  }
  std::span<const Link> LinksOf(std::size_t number) const {
    return std::span(links_).subspan(starts_[number], starts_[number + 1] - starts_[number]);
  }

 private:
  static constexpr std::uint32_t kNoClash = std::numeric_limits<std::uint32_t>::max();

  void FindClashes(int threads) {
    OpenMpParallelForInChunks(components_.size(), threads, [&](std::size_t id) {
      const std::span<const Observation> all = components_[id];
      const bool clashes = std::ranges::adjacent_find(all, {}, &Observation::image) != all.end();
      numbers_[id] = clashes ? 0 : kNoClash;
    });
    for (TrackId id = 0; id < numbers_.size(); ++id) {
      if (numbers_[id] == kNoClash) continue;
      numbers_[id] = static_cast<std::uint32_t>(ids_.size());
      ids_.push_back(id);
    }
  }

  // Returns, for each feature of these components, the index of its observation there. The elements
  // of other features are not set.
  LargeVector<std::uint32_t> IndexObservations(int threads) const {
    LargeVector<std::uint32_t> indices(graph_.feature_count());
    OpenMpParallelForInChunks(size(), threads, [&](std::size_t number) {
      std::uint32_t next = 0;
      for (const auto [image, index] : ObservationsOf(number)) {
        std::fill_n(indices.begin() + graph_.IdOf(image, index),
                    graph_.CountOrientations(image, index), next++);
      }
    });
    return indices;
  }

  // Calls `visit(number, first_feature, second_feature)` for the run's inliers in these components.
  template <class Visit>
  void ForEachInlier(std::span<const InlierBatch> run, const Visit& visit) const {
    for (const auto& [pair, inliers] : run) {
      for (const Match inlier : inliers) {
        const FeatureId first = graph_.IdOf(pair->first, inlier.first);
        const std::uint32_t number = numbers_[components_.track_of_feature[first]];
        if (number != kNoClash) visit(number, first, graph_.IdOf(pair->second, inlier.second));
      }
    }
  }

  // This is a stable counting sort of the inliers by component, with a thread for each run of them.
  void GatherLinks(int threads) {
    const std::vector<std::vector<InlierBatch>> runs = DivideInliersByStrength(graph_, threads);
    // For each run and component, this first counts the links, and then says where the next goes.
    std::vector<std::vector<std::size_t>> next(runs.size());
    OpenMpParallelFor(runs.size(), threads, [&](std::size_t run) {
      next[run].resize(size());
      ForEachInlier(runs[run], [&](std::uint32_t number, auto...) { ++next[run][number]; });
    });
    starts_ = {0};
    for (std::size_t number = 0; number < size(); ++number) {
      std::size_t end = starts_.back();
      for (std::vector<std::size_t>& of_run : next) end += std::exchange(of_run[number], end);
      starts_.push_back(end);
    }
    links_.resize(starts_.back());
    const LargeVector<std::uint32_t> indices = IndexObservations(threads);
    OpenMpParallelFor(runs.size(), threads, [&](std::size_t run) {
      ForEachInlier(runs[run], [&](std::uint32_t number, FeatureId first, FeatureId second) {
        links_[next[run][number]++] = {indices[first], indices[second]};
      });
    });
  }

  const MatchGraph& graph_;
  const Tracks& components_;
  // This has the id of each component that clashes, and the next has the number of each id.
  std::vector<TrackId> ids_;
  LargeVector<std::uint32_t> numbers_;
  LargeVector<Link> links_;
  std::vector<std::size_t> starts_;
};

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

bool CutClashingComponents(const MatchGraph& graph, const Tracks& components,
                           std::span<FeatureId> roots, int threads) {
  const ClashingComponents clashing(graph, components, threads);
  OpenMpParallelFor(clashing.size(), threads, [&](std::size_t number) {
    CutComponent(graph, clashing.ObservationsOf(number), clashing.LinksOf(number), roots);
  });
  return clashing.size() > 0;
}

}  // namespace tiepoint
