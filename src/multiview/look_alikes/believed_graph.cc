#include "multiview/look_alikes/believed_graph.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

// A path's neighbours are added until there are twice as many images, and at least this many.
constexpr std::size_t kMinImagesAroundPath = 64;
constexpr int kPairsPerImageAroundPath = 6;

// An image that a search has reached, and the pair by which it came unless it started there.
struct SearchStep {
  bool operator>(const SearchStep& other) const {
    return std::tie(cost, image, pair) > std::tie(other.cost, other.image, other.pair);
  }

  double cost;
  std::uint32_t image;
  std::size_t pair = 0;
};

std::uint32_t OtherImageOf(const MatchedPair& pair, std::uint32_t image) {
  return image == pair.first ? pair.second : pair.first;
}

}  // namespace

void BelievedGraph::Add(std::size_t pair) {
  const MatchedPair& added = graph_->pairs()[pair];
  links_by_image_[added.first].emplace(added.second, pair);
  links_by_image_[added.second].emplace(added.first, pair);
}

void BelievedGraph::Remove(std::size_t pair) {
  const MatchedPair& removed = graph_->pairs()[pair];
  links_by_image_[removed.first].erase(removed.second);
  links_by_image_[removed.second].erase(removed.first);
}

std::vector<Triangle> BelievedGraph::StrongestTriangles(const MatchedPair& pair,
                                                        std::size_t count) const {
  std::vector<Triangle> triangles;
  const auto& from_second = links_by_image_[pair.second];
  for (const auto& [third, from_first] : links_by_image_[pair.first]) {
    if (const auto link = from_second.find(third); link != from_second.end())
      triangles.push_back({from_first, link->second});
  }
  count = std::min(count, triangles.size());
  std::ranges::partial_sort(triangles, triangles.begin() + static_cast<std::ptrdiff_t>(count), {},
                            [](Triangle sides) { return std::max(sides.first, sides.second); });
  return {triangles.begin(), triangles.begin() + static_cast<std::ptrdiff_t>(count)};
}

// Runs Dijkstra's search for as long as `visit(step)` returns true. A pair costs the inverse of its
// inliers, so a path skips images if a step of twice the length keeps half of the inliers.
template <class Visit>
void BelievedGraph::Search(std::span<const std::uint32_t> starts, Visit visit) const {
  std::vector<bool> is_reached(links_by_image_.size());
  std::priority_queue<SearchStep, std::vector<SearchStep>, std::greater<>> front;
  for (const std::uint32_t image : starts) front.push({0, image});
  while (!front.empty()) {
    const SearchStep step = front.top();
    front.pop();
    if (is_reached[step.image]) continue;
    is_reached[step.image] = true;
    if (!visit(step)) return;
    for (const auto& [next, pair] : links_by_image_[step.image]) {
      if (!is_reached[next])
        front.push({step.cost + 1.0 / graph_->pairs()[pair].unguided_count, next, pair});
    }
  }
}

std::vector<std::size_t> BelievedGraph::PathAcross(const MatchedPair& closure) const {
  std::unordered_map<std::uint32_t, std::size_t> next_pairs;
  Search({&closure.second, 1}, [&](const SearchStep& step) {
    next_pairs.emplace(step.image, step.pair);
    return step.image != closure.first;
  });
  std::vector<std::size_t> path;
  for (std::uint32_t image = closure.first; image != closure.second;) {
    path.push_back(next_pairs.at(image));
    image = OtherImageOf(graph_->pairs()[path.back()], image);
  }
  return path;
}

Subgraph BelievedGraph::SubgraphAround(std::span<const std::size_t> path) const {
  std::vector<std::uint32_t> on_path;
  for (const std::size_t pair : path)
    on_path.insert(on_path.end(), {graph_->pairs()[pair].first, graph_->pairs()[pair].second});
  Subgraph around;
  Search(on_path, [&](const SearchStep& step) {
    around.images.push_back(step.image);
    return around.images.size() < std::max(kMinImagesAroundPath, on_path.size());
  });
  std::ranges::sort(around.images);
  std::vector<std::size_t> within;
  for (const std::uint32_t image : around.images) {
    for (const auto& [other, pair] : links_by_image_[image]) {
      if (other > image && std::ranges::binary_search(around.images, other)) within.push_back(pair);
    }
  }
  // The graph has its strongest pairs first.
  std::ranges::sort(within);
  std::vector<int> pair_counts(links_by_image_.size());
  DisjointSets connected(links_by_image_.size());
  for (const std::size_t index : within) {
    const MatchedPair& pair = graph_->pairs()[index];
    const int stronger = std::min(pair_counts[pair.first]++, pair_counts[pair.second]++);
    if (connected.Join(pair.first, pair.second) || stronger < kPairsPerImageAroundPath)
      around.pairs.push_back(index);
  }
  return around;
}

}  // namespace tiepoint
