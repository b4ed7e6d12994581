#pragma once

#include <cstdint>
#include <ranges>
#include <unordered_map>

namespace tiepoint {

// Returns the index of each of the distinct `ids`, by which an algorithm numbers them from 0.
template <std::ranges::sized_range Ids>
auto IndicesById(const Ids& ids) {
  std::unordered_map<std::ranges::range_value_t<Ids>, std::uint32_t> indices;
  indices.reserve(std::ranges::size(ids));
  for (const auto& id : ids) indices.emplace(id, indices.size());
  return indices;
}

}  // namespace tiepoint
