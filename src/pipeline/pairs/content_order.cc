#include "pipeline/pairs/content_order.h"

#include <algorithm>
#include <unordered_set>

namespace tiepoint {

std::vector<ImageId> InContentOrder(std::vector<ImageId> images, Store& store) {
  std::ranges::stable_sort(images, {}, [&](ImageId id) { return store.FeaturesHashOf(id); });
  return images;
}

std::vector<ImageId> ImagesOfPairsInContentOrder(std::span<const ImagePair> pairs, Store& store) {
  std::unordered_set<ImageId> paired;
  for (const ImagePair pair : pairs) paired.insert({pair.first, pair.second});
  std::vector<ImageId> images(paired.begin(), paired.end());
  std::ranges::sort(images, {}, [&](ImageId id) -> std::string_view {
    return store.catalog().images.at(id).name;
  });
  return InContentOrder(std::move(images), store);
}

}  // namespace tiepoint
