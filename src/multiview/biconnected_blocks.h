#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tiepoint {

struct WeightedLink {
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t weight;
};

// Returns, in ascending order, the largest set of a graph's nodes that stays connected when any one
// of them is removed. Of two that are equally large, that with the heavier links wins.
std::vector<std::uint32_t> LargestBiconnectedBlock(std::size_t node_count,
                                                   std::span<const WeightedLink> links);

}  // namespace tiepoint
