#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pairing/similar.h"

namespace tiepoint {

using Position = std::array<double, 3>;  // In metres, earth-centred or in a frame of the user's.

// The images to pair. Ties go to the lower index, so their order should follow from their content.
struct Collection {
  std::vector<std::string> names;  // Paths with '/'.
  std::vector<std::optional<Position>> positions;
  std::function<std::vector<Ranking>(const SimilarQuery&)> find_similar;

  std::size_t size() const { return names.size(); }
};

// Two indices of a collection, the lower first.
using IndexPair = std::pair<std::size_t, std::size_t>;
using IndexPairs = std::vector<IndexPair>;

inline IndexPair PairOf(std::size_t a, std::size_t b) { return std::minmax(a, b); }

inline void SortAndDropRepeats(IndexPairs& pairs) {
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
}

}  // namespace tiepoint
