#pragma once

#include <functional>

#include "image/photo.h"
#include "tiepoint/features.h"
#include "tiepoint/options.h"

namespace tiepoint::test {

// A view of a rendered hall.
GreyImage RenderedImage(int width, int height, int seed = 0);

// `value` gets the coordinates of each pixel's centre, and returns 0 to 1.
GreyImage PaintedImage(int width, int height, const std::function<double(double, double)>& value);

// A quarter turn clockwise: (x, y) goes to (height - y, x).
GreyImage Turned(const GreyImage& image);

// Exact matches with the default options.
Matches MatchOnCpu(const Features& first, const Features& second);

}  // namespace tiepoint::test
