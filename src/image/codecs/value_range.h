#pragma once

#include <vector>

namespace tiepoint {

// The values of a deep image that become black and white.
struct ValueRange {
  double black = 0;
  double white = 255;

  bool operator==(const ValueRange&) const = default;
};

// Returns the white of the first of 8, 10, 12, 14 and 16 bits that holds the value.
int WhiteThatHolds(double value);

// Chooses the range from an even sample of an image's values, so that neither an offset nor
// outliers decide it. Values that nearly fill `declared_white`, or else a usual depth, keep that
// range, and so give the greys of their 8-bit version. `declared_white` is 0 if the file has none.
ValueRange RobustRange(std::vector<float> sample, int declared_white, bool is_grey);

}  // namespace tiepoint
