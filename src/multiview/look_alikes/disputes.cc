#include "multiview/look_alikes/disputes.h"

#include <algorithm>

#include "base/disjoint_sets.h"

namespace tiepoint {
namespace {

// A pair of the tree needs this many times the trust of each rival, and as many times more for
// every so many cells of its own mismatch.
constexpr double kMinTrustOverRival = 2;
constexpr double kCellsOfMismatchPerFurtherMargin = 5;
// Among a few images, a repeated object matches in hardly more of them than its surroundings do. So
// below this many, the margin grows with the inverse square of their number.
constexpr double kImagesForUsualMargin = 16;

}  // namespace

std::vector<std::size_t> FindPairsWithCloseRivals(const MatchGraph& graph,
                                                  std::span<const PairEvidence> evidence,
                                                  std::span<const PairTrust> trust,
                                                  std::span<const std::size_t> tree,
                                                  std::span<const std::size_t> rejected) {
  const double scarcity = std::max(1.0, kImagesForUsualMargin / graph.image_count());
  DisjointSets connected(graph.image_count());
  const auto is_connected = [&](std::size_t pair) {
    return connected.Root(graph.pairs()[pair].first) == connected.Root(graph.pairs()[pair].second);
  };
  std::vector<std::size_t> disputed;
  // These are the rejected pairs that have come close to some pair, and have yet to meet their own.
  std::vector<std::size_t> rivals;
  auto next = rejected.begin();
  for (const std::size_t pair : tree) {
    const double margin = kMinTrustOverRival * scarcity * scarcity *
                          (1 + evidence[pair].mismatch / kCellsOfMismatchPerFurtherMargin);
    const auto is_close = [&](std::size_t rival) {
      return margin * trust[rival].score > trust[pair].score;
    };
    for (; next != rejected.end() && is_close(*next); ++next) {
      if (!is_connected(*next)) rivals.push_back(*next);
    }
    connected.Join(graph.pairs()[pair].first, graph.pairs()[pair].second);
    const auto strongest = std::ranges::find_if(rivals, is_connected);
    if (strongest != rivals.end() && is_close(*strongest)) disputed.push_back(pair);
    std::erase_if(rivals, is_connected);
  }
  return disputed;
}

}  // namespace tiepoint
