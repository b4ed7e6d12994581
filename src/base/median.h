#pragma once

#include <algorithm>
#include <vector>

namespace tiepoint {

// Returns the middle value, or the upper of the two middle ones. No value may be NaN.
template <class T>
T MedianOrZero(std::vector<T> values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace tiepoint
