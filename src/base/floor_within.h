#pragma once

#include <algorithm>

namespace tiepoint {

// Rounds down into the range from 0 to `highest`. NaN, which a foreign keypoint may hold, gives 0.
inline int FloorWithin(float value, int highest) {
  return value > 0 ? static_cast<int>(std::min(value, static_cast<float>(highest))) : 0;
}

}  // namespace tiepoint
