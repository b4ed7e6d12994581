#include "pipeline/pairs/content_order.h"

#include <algorithm>

namespace tiepoint {

std::vector<ImageId> InContentOrder(std::vector<ImageId> images, Store& store) {
  std::ranges::stable_sort(images, {}, [&](ImageId id) { return store.FeaturesHashOf(id); });
  return images;
}

}  // namespace tiepoint
