#pragma once

#include <span>
#include <vector>

#include "store/store.h"

namespace tiepoint {

// Returns the images sorted by the hashes of their features, which is an order that does not depend
// on ids. Copies of a photo keep the order that they have in `images`.
std::vector<ImageId> InContentOrder(std::vector<ImageId> images, Store& store);

// Returns the images of some pairs in that order, with copies of a photo sorted by their names.
std::vector<ImageId> ImagesOfPairsInContentOrder(std::span<const ImagePair> pairs, Store& store);

}  // namespace tiepoint
