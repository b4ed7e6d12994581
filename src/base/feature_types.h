#pragma once

// What every module may need to know of each type of feature.

#include <array>
#include <string_view>

#include "tiepoint/features.h"

namespace tiepoint {

constexpr int kSiftNorm = 512;
constexpr int kSurfNorm = 256;

struct FeatureTypeInfo {
  FeatureType type;
  std::string_view name;
  int stored_bytes;  // Of a descriptor. A database tells the types apart by this.
  int most_octaves;
  double
      blurred_scale;  // How much coarser than a sharp photo's a blurred one's finest features are.
};

// The types are in the order of FeatureType. nvcc before 12.8 cannot evaluate std::to_array here.
constexpr std::array<FeatureTypeInfo, 2> kFeatureTypes{{
    {FeatureType::kSift, "sift", kSiftSize, 12, 1.6},
    // Its finest filter is coarse to begin with, and its largest must sum within 32 bits.
    {FeatureType::kSurf, "surf", kSurfSize, 6, 1.3},
}};
static_assert(kFeatureTypes.size() == std::variant_size_v<Descriptors>);

constexpr const FeatureTypeInfo& InfoOf(FeatureType type) {
  return kFeatureTypes.at(static_cast<std::size_t>(type));
}

constexpr std::string_view Name(FeatureType type) { return InfoOf(type).name; }

inline FeatureType TypeOf(const Descriptors& descriptors) {
  return static_cast<FeatureType>(descriptors.index());
}

inline std::size_t CountOf(const Descriptors& descriptors) {
  return std::visit([](const auto& rows) { return rows.size(); }, descriptors);
}

}  // namespace tiepoint
