#pragma once

// From a detector's finds, for which Outranks() is a total order, to the caller's Features.

#include <algorithm>
#include <span>
#include <vector>

#include "tiepoint/features.h"

namespace tiepoint {

// Leaves at most `cap`, the highest first.
template <class Find>
void KeepHighestRanked(std::vector<Find>& finds, int cap) {
  const auto outranks = [](const Find& a, const Find& b) { return Outranks(a, b); };
  const std::ptrdiff_t kept = std::min<std::ptrdiff_t>(std::ssize(finds), cap);
  std::ranges::nth_element(finds, finds.begin() + kept, outranks);
  finds.resize(kept);
  std::ranges::sort(finds, outranks);
}

// Returns the descriptors. Makes room for `cap` features, so that no later call allocates.
template <class Descriptor>
std::span<Descriptor> Resize(Features& features, std::size_t count, std::size_t cap) {
  using Rows = std::vector<Descriptor>;
  if (!std::holds_alternative<Rows>(features.descriptors)) features.descriptors = Rows();
  Rows& descriptors = std::get<Rows>(features.descriptors);
  features.keypoints.reserve(cap);
  features.keypoints.resize(count);
  descriptors.reserve(cap);
  descriptors.resize(count);
  return descriptors;
}

}  // namespace tiepoint
