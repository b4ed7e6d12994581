#pragma once

// The registry of feature types. Code that stores, matches or indexes features reads a type's row
// here and its DescriptorLayout, and never asks which type it has.

#include <array>
#include <string_view>

#include "tiepoint/features.h"

namespace tiepoint {

// The Euclidean lengths to which SIFT and SURF descriptors are scaled.
constexpr int kSiftDescriptorNorm = 512;
constexpr int kSurfDescriptorNorm = 256;
// A learned descriptor's length is 512 / sqrt(2), with the element that its zero sum implies.
constexpr int kLearnedDescriptorNorm = 362;

// These are values of the column `descriptors.type`, which COLMAP 4 added to its databases.
constexpr int kColmapSiftDescriptorType = 0;
constexpr int kColmapUndefinedDescriptorType = -1;

// What other modules need to know of a feature type, besides the layout of its descriptors.
struct FeatureTypeInfo {
  FeatureType type;
  // The type's name in options and JSON.
  std::string_view name;
  // The Euclidean length of a descriptor, to within rounding.
  int descriptor_norm;
  // The tag that a database holds for these descriptors in `descriptors.type`.
  int colmap_descriptor_type;
  // The highest value that the option `octaves` may take.
  int max_octaves;
  // Whether the option `first-octave` applies, which halves the image if it is positive.
  bool supports_first_octave_option;
  // A photo counts as blurred if its finest features are this many times coarser than a sharp
  // one's.
  double min_feature_scale_ratio_for_blur;
};

// The types are in the order of FeatureType. nvcc before 12.8 cannot evaluate std::to_array here.
constexpr std::array<FeatureTypeInfo, 3> kFeatureTypes{{
    {.type = FeatureType::kSift,
     .name = "sift",
     .descriptor_norm = kSiftDescriptorNorm,
     .colmap_descriptor_type = kColmapSiftDescriptorType,
     .max_octaves = 12,
     .supports_first_octave_option = true,
     .min_feature_scale_ratio_for_blur = 1.6},
    // SURF's largest filter must sum within 32 bits, and its finest is coarse even in a sharp
    // photo.
    {.type = FeatureType::kSurf,
     .name = "surf",
     .descriptor_norm = kSurfDescriptorNorm,
     .colmap_descriptor_type = kColmapUndefinedDescriptorType,
     .max_octaves = 6,
     .supports_first_octave_option = false,
     .min_feature_scale_ratio_for_blur = 1.3},
    {.type = FeatureType::kLearned,
     .name = "learned",
     .descriptor_norm = kLearnedDescriptorNorm,
     .colmap_descriptor_type = kColmapUndefinedDescriptorType,
     .max_octaves = 12,
     .supports_first_octave_option = false,
     .min_feature_scale_ratio_for_blur = 1.6},
}};
static_assert(kFeatureTypes.size() == kDescriptorLayouts.size());

constexpr const FeatureTypeInfo& InfoOf(FeatureType type) {
  return kFeatureTypes.at(static_cast<std::size_t>(type));
}

constexpr std::string_view Name(FeatureType type) { return InfoOf(type).name; }

}  // namespace tiepoint
