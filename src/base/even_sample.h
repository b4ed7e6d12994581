#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <vector>

namespace tiepoint {

// Returns at most `max_count` of the items, in their order and evenly spread among them.
template <std::ranges::random_access_range Items>
std::vector<std::ranges::range_value_t<Items>> EvenSample(const Items& items,
                                                          std::size_t max_count) {
  const std::size_t available = std::ranges::size(items);
  const std::size_t count = std::min(max_count, available);
  std::vector<std::ranges::range_value_t<Items>> sample;
  sample.reserve(count);
  for (std::size_t i = 0; i < count; ++i) sample.push_back(items[i * available / count]);
  return sample;
}

}  // namespace tiepoint
