#pragma once

#include "pipeline/options/settings.h"
#include "store/catalog.h"

namespace tiepoint {

// Returns the intrinsics that images get from known poses. An image that has none of its own gets
// those that all photos of its size and camera tags share, if they do. The options win: with given
// parameters there are none, and a model other than the default rules out the other models.
std::map<ImageId, Camera> KnownCamerasOf(const Catalog& catalog, const KnownPosesByImage& poses,
                                         const CameraOptions& options);

}  // namespace tiepoint
