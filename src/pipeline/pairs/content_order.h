#pragma once

#include <vector>

#include "store/store.h"

namespace tiepoint {

// Returns the images sorted by the hashes of their features, which is an order that does not depend
// on ids. Copies of a photo keep the order that they have in `images`.
std::vector<ImageId> InContentOrder(std::vector<ImageId> images, Store& store);

}  // namespace tiepoint
