#pragma once

// The searches know one kind of descriptor, a row of 128 unsigned bytes, and rank rows by their dot
// products. An embedding turns a feature type's descriptors into such rows.
//
// 128 unsigned bytes, as SIFT has, are used as they are. 64 signed values v, as SURF has, are
// mirrored into 128 + v and 128 - v. The product of two mirrored rows is twice that of their values
// plus a constant, so the same searches rank them exactly.
//
// 127 signed values v, as learned descriptors have, get a 128th that makes their sum zero, and
// become 128 + v. The product of two such rows is that of their values plus the same constant,
// because the cross terms are multiples of the sums.

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "base/feature_types.h"
#include "base/inline.h"
#include "tiepoint/features.h"

namespace tiepoint {

// The number of bytes in a row that the searches compare.
constexpr int kDescriptorSize = 128;

// A descriptor after its embedding.
using Descriptor = std::array<std::uint8_t, kDescriptorSize>;

// The Euclidean length of a row that is embedded as it is.
constexpr int kUnsignedDescriptorNorm = 512;

// How a feature type's descriptors become the rows that the searches compare.
enum class DescriptorEmbedding : std::uint8_t {
  kUnsignedAsStored,
  kSignedWithNegatedCopy,
  kSignedWithZeroSum
};

// The number of signed values in a mirrored row.
constexpr int kSignedDescriptorElements = kDescriptorSize / 2;
// The byte that stands for a signed value of 0.
constexpr int kSignedElementBias = 128;
// The dot product of two rows whose signed values are at a right angle.
constexpr int kOrthogonalSignedDescriptorsDot =
    kDescriptorSize * kSignedElementBias * kSignedElementBias;

constexpr DescriptorEmbedding EmbeddingOf(const DescriptorLayout& layout) {
  if (layout.element == ElementType::kUint8) return DescriptorEmbedding::kUnsignedAsStored;
  return layout.width == kDescriptorSize - 1 ? DescriptorEmbedding::kSignedWithZeroSum
                                             : DescriptorEmbedding::kSignedWithNegatedCopy;
}

// Returns whether a feature type's descriptors have the width and length that their embedding
// needs.
constexpr bool HasEmbeddableDescriptors(const FeatureTypeInfo& info) {
  const DescriptorLayout& layout = LayoutOf(info.type);
  if (EmbeddingOf(layout) == DescriptorEmbedding::kUnsignedAsStored) {
    return layout.width == kDescriptorSize && info.descriptor_norm == kUnsignedDescriptorNorm;
  }
  if (EmbeddingOf(layout) == DescriptorEmbedding::kSignedWithZeroSum)
    return info.descriptor_norm == kLearnedDescriptorNorm;
  return layout.width == kSignedDescriptorElements &&
         2 * info.descriptor_norm == kUnsignedDescriptorNorm;
}

// Returns the row that the searches compare for a descriptor's bytes.
inline Descriptor EmbedDescriptor(DescriptorEmbedding embedding,
                                  std::span<const std::uint8_t> bytes) {
  Descriptor row;
  if (embedding == DescriptorEmbedding::kUnsignedAsStored) {
    std::copy_n(bytes.begin(), kDescriptorSize, row.begin());
    return row;
  }
  if (embedding == DescriptorEmbedding::kSignedWithZeroSum) {
    int sum = 0;
    for (int i = 0; i + 1 < kDescriptorSize; ++i) {
      row[i] = kSignedElementBias + static_cast<std::int8_t>(bytes[i]);
      sum += row[i] - kSignedElementBias;
    }
    row.back() = std::clamp(kSignedElementBias - sum, 0, 255);
    return row;
  }
  for (int i = 0; i < kSignedDescriptorElements; ++i) {
    const int value = std::max<int>(static_cast<std::int8_t>(bytes[i]), 1 - kSignedElementBias);
    row[i] = kSignedElementBias + value;
    row[kSignedDescriptorElements + i] = kSignedElementBias - value;
  }
  return row;
}

// The dot product of two equal descriptors, on the scale of DotOnCommonScale().
constexpr int kIdenticalDescriptorsDot = kUnsignedDescriptorNorm * kUnsignedDescriptorNorm;

// Puts the dot product of two embedded rows on a scale that all embeddings share:
// kIdenticalDescriptorsDot times the cosine of the angle between the descriptors, or 0 from a right
// angle on. Rounding can make a descriptor too long, so the result is also capped at
// kIdenticalDescriptorsDot.
TIEPOINT_INLINE int DotOnCommonScale(DescriptorEmbedding embedding, int dot) {
  return Clamp(embedding != DescriptorEmbedding::kUnsignedAsStored
                   ? 2 * (dot - kOrthogonalSignedDescriptorsDot)
                   : dot,
               0, kIdenticalDescriptorsDot);
}

}  // namespace tiepoint
