#pragma once

#include <algorithm>
#include <span>
#include <unordered_map>
#include <utility>

#include "base/indices.h"
#include "database/pairs.h"
#include "multiview/match_graph.h"

namespace tiepoint {

// Translates between a database's ids and the numbers from 0 by which tracks, look-alikes and
// alignment know their images. The order of the numbers is the caller's, so that no result depends
// on ids.
class ImageNumbering {
 public:
  // The `ids` must outlive this.
  explicit ImageNumbering(std::span<const ImageId> ids) : ids_(ids), numbers_(IndicesById(ids)) {}

  bool Contains(ImagePair pair) const {
    return numbers_.contains(pair.first) && numbers_.contains(pair.second);
  }

  // Returns the numbers of the pair's images, the lower first.
  std::pair<std::uint32_t, std::uint32_t> NumbersOf(ImagePair pair) const {
    return std::minmax(numbers_.at(pair.first), numbers_.at(pair.second));
  }

  // Returns a stored pair by its numbers. `inliers_between(from, to)` must give its inliers as they
  // run from the one id to the other.
  template <class InliersBetween>
  MatchedPair ToMatchedPair(ImagePair pair, const PairRecord& record,
                            const InliersBetween& inliers_between) const {
    const auto [first, second] = NumbersOf(pair);
    Matches inliers = inliers_between(ids_[first], ids_[second]);
    const std::size_t unguided_count = std::min(record.UnguidedInlierCount(), inliers.size());
    return {first, second, std::move(inliers), unguided_count};
  }

 private:
  std::span<const ImageId> ids_;
  std::unordered_map<ImageId, std::uint32_t> numbers_;
};

// Returns the stored pair behind a matched one, whose numbers are indices into `ids`.
inline ImagePair StoredPairOf(const MatchedPair& pair, std::span<const ImageId> ids) {
  return ImagePair::Of(ids[pair.first], ids[pair.second]);
}

}  // namespace tiepoint
