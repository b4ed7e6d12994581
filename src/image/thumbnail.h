#pragma once

#include <string>

#include "image/pixels.h"

namespace tiepoint {

// To this long side, by the mean of the pixels that each new one covers. It never enlarges.
ColourImage Shrunk(const ColourImage& image, int side);

// A WebP file, of a smaller size if that is what it takes to stay within `most_bytes`.
std::string EncodeThumbnail(const ColourImage& image, std::size_t most_bytes);

}  // namespace tiepoint
