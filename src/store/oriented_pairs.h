#pragma once

// A database stores a pair's results from the lower image id to the higher. This is the one place
// that turns them round for callers, who name the two images in the order that they want.

#include <span>

#include "database/pair_geometry.h"
#include "store/catalog.h"

namespace tiepoint {

// Turns matches that run from `from` to `to` into the stored order, or stored ones into that order.
Matches ReversedIfIdsDescend(Matches matches, ImageId from, ImageId to);

// Does the same for the cells of the two images that hold inliers.
InlierGridMasks ReversedIfIdsDescend(InlierGridMasks masks, ImageId from, ImageId to);

// Does the same for both geometries and the inlier cells. The serialised models stay as they are.
PairGeometryResults ReversedIfIdsDescend(PairGeometryResults results, ImageId from, ImageId to);

// Throws, naming `db`, if a match refers to a keypoint that its image does not have. Another
// program may have changed an image's keypoints, and left its matches.
void RequireMatchIndicesInRange(const Connection& db, const Catalog& catalog,
                                std::span<const Match> matches, ImageId from, ImageId to);

// Each of these reads one of a pair's results, checks it against the images' keypoints, and returns
// it as it runs from `from` to `to`.
Matches ReadMatchesBetween(Connection& db, const Catalog& catalog, ImageId from, ImageId to);
TwoViewGeometry ReadVerifiedGeometryBetween(Connection& db, const Catalog& catalog, ImageId from,
                                            ImageId to);
TwoViewGeometry ReadPublishedGeometryBetween(Connection& db, const Catalog& catalog, ImageId from,
                                             ImageId to);

// Returns a stored relative pose as the pose of `to` in the frame of `from`.
RelativePose ReversedIfIdsDescend(const RelativePose& pose, ImageId from, ImageId to);

}  // namespace tiepoint
