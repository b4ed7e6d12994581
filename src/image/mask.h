#pragma once

#include "image/photo.h"

namespace tiepoint {

// Returns a decoded mask at the size of a photo's stored pixels. A mask of their shape covers them
// as they are stored. One of the other shape covers the upright view of a photo that `orientation`,
// EXIF's code, turns on its side. Throws an Error with the cause for any other.
GreyImage FitMask(const GreyImage& mask, int width, int height, int orientation);

// Makes the mask part of the photo's opacity.
void ApplyMask(const GreyImage& mask, Photo& photo);

}  // namespace tiepoint
