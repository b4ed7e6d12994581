#pragma once

#include "tiepoint/image_view.h"

namespace tiepoint {

constexpr std::size_t BytesPerPixel(PixelFormat format) {
  const bool colour = format == PixelFormat::kRgb8 || format == PixelFormat::kRgbFloat;
  const bool floats = format == PixelFormat::kGreyFloat || format == PixelFormat::kRgbFloat;
  return (colour ? 3 : 1) * (floats ? sizeof(float) : 1);
}

}  // namespace tiepoint
