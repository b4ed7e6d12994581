// Both feature types describe 4x4 regions, row by row, in a frame whose x axis is the feature's
// orientation. A mirror turns that frame over: about its x axis, or about y for an upright feature.

#include "matching/mirrored_descriptors.h"

#include <algorithm>

namespace tiepoint {
namespace {

constexpr int kRegionsAcross = 4;
constexpr int kRegions = kRegionsAcross * kRegionsAcross;

int MirroredRegion(int region, bool is_upright) {
  const int row = region / kRegionsAcross;
  const int column = region % kRegionsAcross;
  return is_upright ? row * kRegionsAcross + (kRegionsAcross - 1 - column)
                    : (kRegionsAcross - 1 - row) * kRegionsAcross + column;
}

SiftDescriptor Mirrored(const SiftDescriptor& descriptor, bool is_upright) {
  constexpr int kBins = kSiftSize / kRegions;
  const int mirror_of_first_bin = is_upright ? kBins / 2 : 0;
  SiftDescriptor mirrored;
  for (int region = 0; region < kRegions; ++region) {
    for (int bin = 0; bin < kBins; ++bin) {
      mirrored[MirroredRegion(region, is_upright) * kBins +
               (mirror_of_first_bin + kBins - bin) % kBins] = descriptor[region * kBins + bin];
    }
  }
  return mirrored;
}

SurfDescriptor Mirrored(const SurfDescriptor& descriptor, bool is_upright) {
  constexpr int kSums = kSurfSize / kRegions;
  const int negated_sum = is_upright ? 0 : 1;
  SurfDescriptor mirrored = descriptor;
  for (int region = 0; region < kRegions; ++region) {
    for (int sum = 0; sum < kSums; ++sum) {
      const std::int8_t value = descriptor.values[region * kSums + sum];
      mirrored.values[MirroredRegion(region, is_upright) * kSums + sum] =
          static_cast<std::int8_t>(sum == negated_sum ? -value : value);
    }
  }
  return mirrored;
}

template <class Row>
Descriptors MirroredRows(std::span<const Row> rows, bool are_upright) {
  std::vector<Row> mirrored(rows.size());
  std::ranges::transform(rows, mirrored.begin(),
                         [&](const Row& row) { return Mirrored(row, are_upright); });
  return mirrored;
}

}  // namespace

Descriptors MirroredDescriptors(const Descriptors& descriptors, bool are_upright) {
  switch (descriptors.type()) {
    case FeatureType::kSift:
      return MirroredRows(descriptors.As<SiftDescriptor>(), are_upright);
    case FeatureType::kSurf:
      return MirroredRows(descriptors.As<SurfDescriptor>(), are_upright);
    case FeatureType::kLearned:
      break;
  }
  return {descriptors.type(), 0};
}

}  // namespace tiepoint
