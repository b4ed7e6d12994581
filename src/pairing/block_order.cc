#include "pairing/block_order.h"

#include <queue>

namespace tiepoint {
namespace {

// Each block grows by the image that has the most pairs with it. The next starts at its rim.
std::vector<std::size_t> BlockOfEach(const std::vector<std::vector<std::size_t>>& partners,
                                     std::size_t block_images) {
  constexpr std::size_t kUnplaced = -1;
  std::vector<std::size_t> blocks(partners.size(), kUnplaced);
  std::vector<std::pair<std::size_t, int>> ties(partners.size());  // To which block, and how many.
  std::priority_queue<std::pair<std::pair<std::size_t, int>, std::size_t>> rim;
  std::size_t placed = 0;
  for (std::size_t start = 0; start < partners.size(); ++start) {
    if (!partners[start].empty()) rim.push({{}, start});
    while (!rim.empty()) {
      const std::size_t image = rim.top().second;
      rim.pop();
      if (blocks[image] != kUnplaced) continue;
      const std::size_t block = blocks[image] = placed++ / block_images;
      for (const std::size_t other : partners[image]) {
        if (blocks[other] != kUnplaced) continue;
        ties[other] = {block, ties[other].first == block ? ties[other].second + 1 : 1};
        rim.emplace(ties[other], other);
      }
    }
  }
  return blocks;
}

}  // namespace

std::vector<std::size_t> BlockOrder(std::span<const IndexPair> pairs, std::size_t block_images) {
  std::vector<std::vector<std::size_t>> partners;
  for (const auto& [a, b] : pairs) {
    partners.resize(std::max(partners.size(), b + 1));
    partners[a].push_back(b);
    partners[b].push_back(a);
  }
  const std::vector<std::size_t> blocks = BlockOfEach(partners, block_images);
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return PairOf(blocks[pairs[i].first], blocks[pairs[i].second]);
  });
  return order;
}

}  // namespace tiepoint
