#pragma once

// The publish stage: verified geometry and the verdicts on it in, COLMAP's `two_view_geometries`
// out. A mapper reads that table directly, so nothing false or stale may stay in it. The stage
// changes no verified result, and a pair that it withdraws comes back when the reason has gone.

#include <set>

#include "pipeline/runtime/runtime.h"
#include "store/store.h"
#include "store/strong_look_alikes.h"

namespace tiepoint {

// What the published inliers are made from.
struct PublishInputs {
  // Gathers the accepted pairs, whoever verified them, except for the `stale` ones.
  PublishInputs(Store& store, const std::set<ImagePair>& stale, int tie_points);

  // Returns a hash of the inputs and of what the catalog says is published of them.
  Hash Digest(Store& store) const;

  // Tells whether mappers already get every inlier of every pair.
  bool AreAllInliersPublished(const Catalog& catalog) const;

  // This is the wanted number of observations in each image, or 0 for all verified inliers.
  int observations_per_image;
  StrongLookAlikes look_alikes;
  // These are sorted.
  std::vector<ImagePair> pairs;
  // These are the images of the pairs. They are in an order that depends on their content, and for
  // copies of a photo on their names.
  std::vector<ImageId> images;
};

// Builds tracks, and publishes the inliers of those that are selected as tie points. Returns the
// number of pairs whose published inliers have changed.
std::size_t PublishPairs(const PublishInputs& inputs, Store& store, Runtime& runtime);

// Unpublishes the pairs that are `stale` or that a verdict rejects. It warns of foreign
// pairs that it has to withhold.
void UnpublishStaleAndContradictedPairs(const std::set<ImagePair>& stale, Store& store,
                                        Progress& progress);

// Unpublishes the pairs of the images that are left out. This comes before any work on pairs, so
// that a job which then fails or is interrupted has hidden them too.
void UnpublishPairsOfLeftOutImages(Store& store);

}  // namespace tiepoint
