#pragma once

// The second part of the view-graph stage: verified pairs in, look-alikes out.

#include <set>

#include "multiview/look_alikes/trust.h"
#include "pipeline/runtime/runtime.h"
#include "store/store.h"

namespace tiepoint {

// The images among which look-alikes are sought, and where they were taken.
struct ImagesWithPlaces {
  ImagesWithPlaces() = default;
  // Takes the images of the pairs, with their places in name order and in space.
  ImagesWithPlaces(std::span<const ImagePair> pairs, Store& store);

  // These are in content order.
  std::vector<ImageId> ids;
  std::vector<ImagePlaces> places;
  Hash hash = 0;
};

struct LookAlikePairs {
  std::set<ImagePair> rejected;
  std::set<ImagePair> disputed;
};

// Judges those of the sorted `pairs` that are not `certain`.
LookAlikePairs CheckPairsForLookAlikes(const ImagesWithPlaces& images, std::vector<ImagePair> pairs,
                                       const std::set<ImagePair>& certain, Store& store,
                                       Runtime& runtime);

}  // namespace tiepoint
