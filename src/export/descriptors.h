#pragma once

// Converts stored descriptors to the forms that other tools expect.

#include <span>

#include "base/feature_types.h"
#include "export/source.h"

namespace tiepoint::exports {

// A SIFT descriptor in floats.
using FloatSiftDescriptor = std::array<float, kSiftSize>;

// A SURF descriptor in floats, without its sign.
using FloatSurfDescriptor = std::array<float, kSurfSize>;

// Returns an image's SIFT descriptors. The format must have checked that they are of that type.
inline std::span<const SiftDescriptor> SiftDescriptorsOf(const Features& features) {
  return features.descriptors.As<SiftDescriptor>();
}

// Returns an image's SURF descriptors, each scaled to unit length.
std::vector<FloatSurfDescriptor> UnitLengthSurfDescriptorsOf(const Features& features);

// Returns an image's learned descriptors in 128 values of unit length. They have the angles of the
// extractor's own, but another basis.
std::vector<std::array<float, kLearnedSize + 1>> UnitLengthLearnedDescriptorsOf(
    const Features& features);

// Returns the descriptor as RootSIFT of unit length, whichever normalisation the source stored.
FloatSiftDescriptor AsRootSift(const ExportSource& source, const SiftDescriptor& descriptor);

// Returns the descriptor as Lowe's SIFT of unit length, whichever normalisation the source stored.
FloatSiftDescriptor AsL2NormalisedSift(const ExportSource& source,
                                       const SiftDescriptor& descriptor);

// Reorders the elements for VLFeat, which counts a cell's eight orientations the other way round.
FloatSiftDescriptor InVlFeatOrder(const FloatSiftDescriptor& descriptor);

// Multiplies the elements by `scale` and rounds them, to at most 255.
SiftDescriptor QuantiseSiftDescriptor(const FloatSiftDescriptor& descriptor,
                                      float scale = kSiftDescriptorNorm);

}  // namespace tiepoint::exports
