#pragma once

#include <string_view>

#include "image/exif.h"
#include "image/pixels.h"

namespace tiepoint {

struct Photo {
  GreyImage pixels;  // As stored: EXIF's orientation is not applied.
  PhotoMetadata metadata;
  // 0 where a pixel is at least half transparent, and 255 elsewhere. Empty if none is.
  GreyImage opacity;
};

// All tell the format by content, and throw an Error with the cause unless it is a whole image.
Photo DecodePhoto(std::string_view file);
ColourImage DecodeColours(std::string_view file);
// 0 where the image is black or transparent, and 255 elsewhere. Lossy compression leaves noise in
// the black, so there anything under half of white counts as black.
GreyImage DecodeMask(std::string_view file);

}  // namespace tiepoint
