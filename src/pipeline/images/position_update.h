#pragma once

#include "database/positions.h"
#include "image/exif.h"

namespace tiepoint {

// Returns what a new reading of a photo does to its image's position prior. `before` is empty for
// an image that Tiepoint has not seen. The prior is replaced only if the tags have changed, so one
// that someone deleted stays deleted.
PositionUpdate PositionUpdateFor(const std::optional<ImageOrigin>& before, const ImageOrigin& now,
                                 const PhotoMetadata& metadata);

}  // namespace tiepoint
