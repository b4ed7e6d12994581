#pragma once

#include "image/pixels.h"

namespace tiepoint {

// Returns the mean squared difference between neighbouring pixels. It depends on the scene, so it
// only ranks images that show the same things.
double Sharpness(const GreyImage& image);

}  // namespace tiepoint
