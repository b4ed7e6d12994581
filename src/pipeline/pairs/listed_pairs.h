#pragma once

#include "base/name_list.h"
#include "store/store.h"

namespace tiepoint {

// Returns the sorted pairs of images that a user's list names. Its paths may lead into the
// photo folder. Pairs with a photo that was skipped or left out are dropped, and any other unknown
// name is an error.
std::vector<ImagePair> ResolvePairList(const ImageList& list, Store& store);

}  // namespace tiepoint
