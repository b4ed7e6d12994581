#pragma once

#include "multiview/alignment/reconstruction.h"

namespace tiepoint {

// Moves a reconstruction into the frame that users get. If the placed images' GPS positions fit it,
// that is metres east, north and up, and the result says from where; its residuals number the
// images as the scene does. Otherwise the centres' mean is the origin, z points up, and the median
// depth is 10.
std::optional<Georeference> MoveIntoWorldFrame(const Scene& scene, Reconstruction& reconstruction);

}  // namespace tiepoint
