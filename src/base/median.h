#pragma once

#include <algorithm>
#include <vector>

namespace tiepoint {

// Returns the value below which this share of the values lie, where the share is from 0 to under 1.
// No value may be NaN.
template <class T>
T QuantileOrZero(std::vector<T> values, double share) {
  if (values.empty()) return 0;
  const auto found = values.begin() + static_cast<std::ptrdiff_t>(share * values.size());
  std::ranges::nth_element(values, found);
  return *found;
}

// Returns the middle value, or the upper of the two middle ones.
template <class T>
T MedianOrZero(std::vector<T> values) {
  return QuantileOrZero(std::move(values), 0.5);
}

}  // namespace tiepoint
