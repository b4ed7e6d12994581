#include "base/hash.h"

#include <xxhash.h>

namespace tiepoint {

Hash HashBytes(std::span<const std::byte> bytes, Hash seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace tiepoint
