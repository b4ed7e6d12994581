#pragma once

#include <span>

#include "pairing/collection.h"
#include "pipeline/options/settings.h"
#include "store/store.h"

namespace tiepoint {

struct ImagePositions {
  std::vector<std::optional<CameraPositionMetres>> positions_m;
  // These are as ImageCollection has them.
  std::vector<std::array<double, 3>> directions;
  // This hash is made from the stored values, because another machine may round the metres
  // otherwise.
  Hash hash = 0;
};

// Tells whether enough of the images have known poses for those to choose the pairs.
bool AreMostPosesKnown(const KnownPosesByImage& poses, std::span<const ImageId> ids);

// Returns the centres and the lines of sight of the images' known poses. A spherical camera looks
// every way, so its line of sight is zero.
ImagePositions PositionsOfKnownPoses(const Catalog& catalog, std::span<const ImageId> ids);

// Returns each image's position for pairing: its GPS fix in earth-centred metres, or else what
// another program stored in a Cartesian frame.
ImagePositions PositionsOfPriors(std::span<const StoredPosition> priors,
                                 const PositionPriorOptions& options);

}  // namespace tiepoint
