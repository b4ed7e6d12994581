#pragma once

#include <functional>
#include <string_view>

#include "image/photo.h"

namespace tiepoint {

// Where a decoder puts its pixels.
struct Canvas {
  bool colour;  // Red, green and blue bytes, or else one grey byte.
  // Returns room for all rows, with no gaps.
  std::function<std::uint8_t*(std::int64_t width, std::int64_t height)> allocate;
};

PhotoMetadata DecodeJpeg(std::string_view file, const Canvas& canvas);
PhotoMetadata DecodePng(std::string_view file, const Canvas& canvas);

}  // namespace tiepoint
