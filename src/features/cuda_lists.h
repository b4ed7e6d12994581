#pragma once

// What the CUDA extractors keep on the device, so that no count is needed on the host.

#include <array>
#include <cstring>

#include "features/framing.h"

namespace tiepoint {

constexpr int kScoreBins = 8192;

// Higher scores get lower bins: 512 to each doubling, from 2^10 downwards.
TIEPOINT_INLINE int ScoreBin(float score) {
  constexpr int kBitsOfHighest = (127 + 10) << 23;
  int bits = 0;
  memcpy(&bits, &score, sizeof bits);
  return Clamp((kBitsOfHighest - bits) >> 14, 0, kScoreBins - 1);
}

struct Totals {
  int candidates;  // These two are more than the lists hold if they overflowed.
  int extrema;
  int ranked;  // At most the cap.
  int features;
};

// Zero at the start of each image.
struct Counters : Totals {
  alignas(16) std::array<int, kScoreBins> bin_sizes;
  std::array<int, kScoreBins> bin_starts;
};

template <class Extremum, class Descriptor>
struct RankedLists {
  Framing framing;
  Counters* counters;
  int capacity;  // Of the next two.
  Extremum* extrema;
  Extremum* binned;
  int max_features;  // The capacity of the rest.
  Extremum* ranked;
  Keypoint* keypoints;
  Descriptor* descriptors;
};

}  // namespace tiepoint
