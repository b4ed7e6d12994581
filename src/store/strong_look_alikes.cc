#include "store/strong_look_alikes.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace tiepoint {
namespace {

// A strong look-alike has this share of the inliers of each of its images' best accepted pair.
constexpr double kMinShareOfInliersOfStrongLookAlike = 0.2;

}  // namespace

StrongLookAlikes::StrongLookAlikes(const Catalog& catalog) {
  std::unordered_map<ImageId, std::size_t> most_inliers;
  for (const auto& [pair, record] : catalog.pairs) {
    if (!record.IsAccepted()) continue;
    for (const ImageId id : {pair.first, pair.second})
      most_inliers[id] = std::max(most_inliers[id], record.UnguidedInlierCount());
  }
  std::unordered_set<ImageId> images;
  for (const auto& [pair, record] : catalog.pairs) {
    if (record.outcome != PairOutcome::kLookAlike) continue;
    const std::size_t most = std::max(most_inliers[pair.first], most_inliers[pair.second]);
    if (record.counts.inliers < kMinShareOfInliersOfStrongLookAlike * most) continue;
    pairs_.push_back(pair);
    images.insert({pair.first, pair.second});
  }
  for (const auto& [pair, record] : catalog.pairs) {
    if (images.contains(pair.first) && images.contains(pair.second) && record.IsAccepted() &&
        !record.HasForeignGeometry() && !catalog.IsKept(pair)) {
      distrusted_.push_back(pair);
    }
  }
}

Hash StrongLookAlikes::AddTo(Hash digest) const {
  for (const ImagePair pair : pairs_) digest = HashOf(digest, pair.Id());
  return digest;
}

}  // namespace tiepoint
