#pragma once

// What matching from poses needs besides the scene, by the numbers of the whole scene's images.

#include <functional>
#include <vector>

#include "tiepoint/features.h"

namespace tiepoint {

// Returns an image's descriptors, or none if it has none. Any thread may call it.
using DescriptorReader = std::function<Descriptors(std::uint32_t image)>;

// Two images whose verified pair was rejected or excluded. They are not matched again.
struct BarredPair {
  std::uint32_t first = 0;
  std::uint32_t second = 0;
  // The two may show different copies of one object, where even a wrong pose finds many matches.
  bool may_look_alike = false;
};

struct PoseMatchingInputs {
  // Each search calls this, and drops the reader when it ends, so that a database need not stay
  // open in between. Without it, nothing is matched from poses.
  std::function<DescriptorReader()> open_descriptors = {};
  std::vector<BarredPair> barred_pairs = {};
};

}  // namespace tiepoint
