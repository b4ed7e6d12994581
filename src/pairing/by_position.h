#pragma once

#include "pairing/collection.h"

namespace tiepoint {

// Pairs each image with its `count` nearest. Returns the images that have no plausible position.
std::vector<std::size_t> AddPairsByPosition(const Collection& images, int count, IndexPairs& pairs);

}  // namespace tiepoint
