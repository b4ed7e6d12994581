#include "pairing/follow_up.h"

#include <bit>
#include <map>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

// These two keep the work linear where everything overlaps.
constexpr std::size_t kNewPairsPerImage = 20;
constexpr std::size_t kAmpleNeighbours = 50;
constexpr int kLeastSharedCells = 4;  // Summed over all the neighbours in common.

constexpr int kJoiningRounds = 3;
constexpr std::size_t kJoinsPerImage = 10;  // In each round.
constexpr std::size_t kJoinsPerGroup = 200;

class TriedGraph {
 public:
  TriedGraph(std::size_t images, std::span<const TriedPair> pairs)
      : tried_(images), links_(images), groups_(images) {
    for (const auto& [pair, cells] : pairs) {
      const auto [a, b] = pair;
      tried_[a].push_back(b);
      tried_[b].push_back(a);
      if (cells[0] == 0) continue;
      links_[a].push_back({b, cells[0], cells[1]});
      links_[b].push_back({a, cells[1], cells[0]});
      groups_.Join(a, b);
    }
    for (std::vector<std::size_t>& others : tried_) std::ranges::sort(others);
  }

  void AddNeighboursOfNeighbours(IndexPairs& pairs) const {
    std::vector<int> shared(links_.size());
    std::vector<std::size_t> candidates;
    for (std::size_t image = 0; image < links_.size(); ++image) {
      if (links_[image].size() >= kAmpleNeighbours) continue;
      candidates.clear();
      for (const Link& near : links_[image]) {
        for (const Link& far : links_[near.other]) {
          const int cells = std::popcount(near.other_cells & far.own_cells);
          if (cells > 0 && shared[far.other] == 0) candidates.push_back(far.other);
          shared[far.other] += cells;
        }
      }
      std::ranges::sort(candidates, {}, [&](std::size_t i) { return std::pair(-shared[i], i); });
      std::size_t added = 0;
      for (const std::size_t other : candidates) {
        const bool overlaps = std::exchange(shared[other], 0) >= kLeastSharedCells;
        if (!overlaps || added == kNewPairsPerImage || !IsNew(image, other)) continue;
        pairs.push_back(PairOf(image, other));
        ++added;
      }
    }
  }

  // Each group but the largest tries its images' best likenesses outside it.
  void AddJoins(const Collection& images, int round, IndexPairs& pairs) {
    SimilarQuery query(images.size(), static_cast<int>(kJoinsPerImage) * (round + 1));
    const std::vector<std::size_t> sizes = LabelGroups(query.places);
    const std::int64_t largest = std::ranges::max_element(sizes) - sizes.begin();
    std::erase_if(query.queries, [&](std::size_t i) { return query.places[i] == largest; });
    if (query.queries.empty()) return;

    const std::vector<Ranking> rankings = images.find_similar(query);
    std::map<std::int64_t, std::vector<std::pair<std::uint32_t, IndexPair>>> by_group;
    for (std::size_t i = 0; i < rankings.size(); ++i) {
      const std::size_t image = query.queries[i];
      for (const auto [distance, other] : rankings[i]) {
        if (IsNew(image, other))
          by_group[query.places[image]].emplace_back(distance, PairOf(image, other));
      }
    }
    for (auto& [group, candidates] : by_group) {
      std::ranges::sort(candidates);
      candidates.resize(
          std::min({candidates.size(), kJoinsPerImage * sizes[group], kJoinsPerGroup}));
      for (const auto& [distance, pair] : candidates) pairs.push_back(pair);
    }
  }

 private:
  struct Link {
    std::size_t other;
    std::uint64_t own_cells;
    std::uint64_t other_cells;
  };

  bool IsNew(std::size_t a, std::size_t b) const {
    return a != b && !std::ranges::binary_search(tried_[a], b);
  }

  // In the order of their first images. Returns their sizes.
  std::vector<std::size_t> LabelGroups(std::vector<std::int64_t>& labels) {
    std::map<std::size_t, std::int64_t> of_root;
    std::vector<std::size_t> sizes(labels.size());
    for (std::size_t image = 0; image < labels.size(); ++image) {
      labels[image] = of_root.emplace(groups_.Root(image), of_root.size()).first->second;
      ++sizes[labels[image]];
    }
    return sizes;
  }

  std::vector<std::vector<std::size_t>> tried_;
  std::vector<std::vector<Link>> links_;
  DisjointSets groups_;
};

}  // namespace

IndexPairs PlanFollowUp(const Collection& images, std::span<const TriedPair> tried, int round) {
  if (round > kFollowUpRounds || images.size() < 2) return {};
  TriedGraph graph(images.size(), tried);
  IndexPairs pairs;
  graph.AddNeighboursOfNeighbours(pairs);
  if (round <= kJoiningRounds) graph.AddJoins(images, round, pairs);
  SortAndDropRepeats(pairs);
  return pairs;
}

}  // namespace tiepoint
