#pragma once

#include "tiepoint/image_view.h"

namespace tiepoint {

constexpr int ChannelsPerPixel(PixelFormat format) {
  return format == PixelFormat::kRgb8 || format == PixelFormat::kRgbFloat ? 3 : 1;
}

constexpr std::size_t BytesPerPixel(PixelFormat format) {
  const bool floats = format == PixelFormat::kGreyFloat || format == PixelFormat::kRgbFloat;
  return ChannelsPerPixel(format) * (floats ? sizeof(float) : 1);
}

}  // namespace tiepoint
