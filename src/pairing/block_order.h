#pragma once

#include <span>

#include "pairing/collection.h"

namespace tiepoint {

// An order of the pairs in which those of two blocks of images come together, so that a cache of
// three blocks loads each image seldom. Blocks gather images that share many pairs.
std::vector<std::size_t> BlockOrder(std::span<const IndexPair> pairs, std::size_t block_images);

}  // namespace tiepoint
