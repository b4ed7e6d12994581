#pragma once

// The searches know one kind of descriptor: 128 unsigned bytes, which is what SIFT's are.
//
// SURF's 64 signed values v are mirrored into 128 + v and 128 - v. The product of two such rows is
// twice that of the values plus a constant, so the same searches rank them exactly.

#include <algorithm>
#include <cstdint>

#include "base/feature_types.h"
#include "base/inline.h"
#include "tiepoint/features.h"

namespace tiepoint {

using Descriptor = SiftDescriptor;
constexpr int kDescriptorSize = kSiftSize;

enum class Embedding : std::uint8_t { kPlain, kMirrored };

constexpr int kMirrorCentre = 128;
constexpr int kMirroredZeroDot = kDescriptorSize * kMirrorCentre * kMirrorCentre;

inline Descriptor Mirrored(const SurfDescriptor& descriptor) {
  Descriptor row;
  for (int i = 0; i < kSurfSize; ++i) {
    const int value = std::max<int>(descriptor.values[i], 1 - kMirrorCentre);
    row[i] = kMirrorCentre + value;
    row[kSurfSize + i] = kMirrorCentre - value;
  }
  return row;
}

// The standard product at distance 0. Rounding can take a product past it; the distance stays 0.
constexpr int kFullDot = kSiftNorm * kSiftNorm;

// From 0, at a right angle or more, to kFullDot.
TIEPOINT_INLINE int StandardDot(Embedding embedding, int dot) {
  static_assert(kSiftNorm == 2 * kSurfNorm);
  return Clamp(embedding == Embedding::kMirrored ? 2 * (dot - kMirroredZeroDot) : dot, 0, kFullDot);
}

}  // namespace tiepoint
