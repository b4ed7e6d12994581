#pragma once

#include "multiview/alignment/similarity_fit.h"

namespace tiepoint {

// A placed image that has a GPS position.
struct LocatedImage {
  std::uint32_t image;
  // This is in a frame whose z points roughly up.
  Eigen::Vector3d centre;
  GpsFix gps;
};

struct GpsFit {
  // This takes the centres to metres east, north and up from the origin.
  Similarity similarity;
  Georeference georeference;
  bool keeps_scale = false;
};

// Fits the centres to their positions, of which a minority may be wrong. Returns nothing if the
// positions are fewer than three, or lie too close together for their errors to give a scale.
// Centres that should be in metres already keep their scale, unless the positions refute it.
std::optional<GpsFit> FitToGps(std::span<const LocatedImage> images, bool are_metres = false);

// Returns the residuals of centres that are metres east, north and up from `origin` already.
Georeference GeoreferenceAt(const GpsFix& origin, std::span<const LocatedImage> images);

}  // namespace tiepoint
