#include "store/oriented_pairs.h"

#include <fmt/format.h>

#include "database/published_geometry.h"
#include "geometry/verification/stored_geometry.h"

namespace tiepoint {
namespace {

TwoViewGeometry CheckedGeometryInRequestedOrder(const Connection& db, const Catalog& catalog,
                                                TwoViewGeometry geometry, ImageId from,
                                                ImageId to) {
  if (from > to) geometry = Reversed(std::move(geometry));
  RequireMatchIndicesInRange(db, catalog, geometry.inliers, from, to);
  return geometry;
}

}  // namespace

Matches ReversedIfIdsDescend(Matches matches, ImageId from, ImageId to) {
  if (from > to) return Reversed(std::move(matches));
  return matches;
}

InlierGridMasks ReversedIfIdsDescend(InlierGridMasks masks, ImageId from, ImageId to) {
  if (from > to) std::swap(masks[0], masks[1]);
  return masks;
}

PairGeometryResults ReversedIfIdsDescend(PairGeometryResults results, ImageId from, ImageId to) {
  if (from < to) return results;
  results.verified = Reversed(std::move(results.verified));
  results.guided = Reversed(std::move(results.guided));
  results.inlier_grid_masks = ReversedIfIdsDescend(results.inlier_grid_masks, from, to);
  return results;
}

RelativePose ReversedIfIdsDescend(const RelativePose& pose, ImageId from, ImageId to) {
  if (from < to) return pose;
  TwoViewGeometry geometry;
  geometry.pose = pose;
  return Reversed(std::move(geometry)).pose.value_or(pose);
}

void RequireMatchIndicesInRange(const Connection& db, const Catalog& catalog,
                                std::span<const Match> matches, ImageId from, ImageId to) {
  const ImageRecord& first = catalog.images.at(from);
  const ImageRecord& second = catalog.images.at(to);
  const int first_count = first.feature_count.value_or(0);
  const int second_count = second.feature_count.value_or(0);
  for (const Match& match : matches) {
    if (std::cmp_less(match.first, first_count) && std::cmp_less(match.second, second_count))
      continue;
    db.Fail(fmt::format("the matches of {} and {} refer to keypoints that are not there",
                        first.name, second.name));
  }
}

Matches ReadMatchesBetween(Connection& db, const Catalog& catalog, ImageId from, ImageId to) {
  Matches matches = ReversedIfIdsDescend(ReadMatches(db, ImagePair::Of(from, to)), from, to);
  RequireMatchIndicesInRange(db, catalog, matches, from, to);
  return matches;
}

TwoViewGeometry ReadVerifiedGeometryBetween(Connection& db, const Catalog& catalog, ImageId from,
                                            ImageId to) {
  return CheckedGeometryInRequestedOrder(
      db, catalog, ReadVerifiedGeometry(db, ImagePair::Of(from, to)), from, to);
}

TwoViewGeometry ReadPublishedGeometryBetween(Connection& db, const Catalog& catalog, ImageId from,
                                             ImageId to) {
  return CheckedGeometryInRequestedOrder(
      db, catalog, ReadPublishedGeometry(db, ImagePair::Of(from, to)), from, to);
}

}  // namespace tiepoint
