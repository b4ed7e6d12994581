#pragma once

// From stored descriptors to those of other tools.

#include "base/feature_types.h"
#include "export/source.h"

namespace tiepoint::exports {

using FloatDescriptor = std::array<float, kSiftSize>;

using FloatSurf = std::array<float, kSurfSize>;

// For a format that has checked the type.
inline const std::vector<SiftDescriptor>& SiftOf(const Features& features) {
  return std::get<std::vector<SiftDescriptor>>(features.descriptors);
}

// All three have unit length.
std::vector<FloatSurf> UnitSurfOf(const Features& features);
FloatDescriptor AsRootSift(const Source& source, const SiftDescriptor& descriptor);
FloatDescriptor AsPlainSift(const Source& source, const SiftDescriptor& descriptor);

// VLFeat counts a cell's eight bins the other way round.
FloatDescriptor InVlFeatOrder(const FloatDescriptor& descriptor);

SiftDescriptor ToBytes(const FloatDescriptor& descriptor, float scale = kSiftNorm);

}  // namespace tiepoint::exports
