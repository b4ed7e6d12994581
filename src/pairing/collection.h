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

// A camera's position in metres, either earth-centred or in a Cartesian frame of the user's.
using CameraPositionMetres = std::array<double, 3>;

// What the pairing rules know of the images to pair. Ties go to the lower index, so the images'
// order should follow from their content and not from their ids.
struct ImageCollection {
  // Each image's name, which is a path with '/' between its parts.
  std::vector<std::string> names;
  // Each image's position, if it has one.
  std::vector<std::optional<CameraPositionMetres>> positions;
  // If the positions are those of known poses, this has each image's line of sight as a unit
  // vector. It is empty otherwise.
  std::vector<std::array<double, 3>> directions = {};
  // Searches the images by appearance, as FindSimilarImages() does.
  std::function<std::vector<SimilarImageRanking>(const SimilarImageQuery&)> find_similar = {};

  std::size_t size() const { return names.size(); }
};

// The indices of two images of an ImageCollection, the lower first.
using ImageIndexPair = std::pair<std::size_t, std::size_t>;
using ImageIndexPairs = std::vector<ImageIndexPair>;

// Returns the pair of two images that are given in either order.
inline ImageIndexPair SortedIndexPair(std::size_t a, std::size_t b) { return std::minmax(a, b); }

inline void SortAndDropRepeats(ImageIndexPairs& pairs) {
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
}

}  // namespace tiepoint
