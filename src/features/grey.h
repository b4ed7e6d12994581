#pragma once

// From the caller's pixels to the grey floats that a detector works on, for every back end.

#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/inline.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// Floats outside 0 to 1 are clamped, and NaN reads as 0.
TIEPOINT_INLINE float FloatChannel(const std::uint8_t* row, int index) {
  float value = 0;
  memcpy(&value, row + index * sizeof(float), sizeof(float));  // The pitch may be odd.
  return value > 0 ? Min(value, 1.0f) : 0.0f;
}

TIEPOINT_INLINE float Luma(float red, float green, float blue) {
  return 0.299f * red + 0.587f * green + 0.114f * blue;
}

TIEPOINT_INLINE float GreyAt(const ImageView& image, int x, int y) {
  constexpr float kPerByte = 1.0f / 255;
  const auto* row = static_cast<const std::uint8_t*>(image.data) + y * image.pitch_bytes;
  const int red = 3 * x;
  switch (image.format) {
    case PixelFormat::kGrey8:
      return kPerByte * row[x];
    case PixelFormat::kRgb8:
      return kPerByte * Luma(row[red], row[red + 1], row[red + 2]);
    case PixelFormat::kGreyFloat:
      return FloatChannel(row, x);
    default:
      return Luma(FloatChannel(row, red), FloatChannel(row, red + 1), FloatChannel(row, red + 2));
  }
}

// Pixel (x, y) of the image shrunk by the given factors: the mean over the area that it covers, so
// that the edges of the two images coincide.
TIEPOINT_INLINE float ShrunkGreyAt(const ImageView& image, float shrink_x, float shrink_y, int x,
                                   int y) {
  const float left = x * shrink_x;
  const float top = y * shrink_y;
  const float right = Min<float>((x + 1) * shrink_x, image.width);
  const float bottom = Min<float>((y + 1) * shrink_y, image.height);
  float sum = 0;
  for (int row = static_cast<int>(top); row < bottom; ++row) {
    const float height = Min<float>(row + 1, bottom) - Max<float>(row, top);
    for (int column = static_cast<int>(left); column < right; ++column) {
      const float width = Min<float>(column + 1, right) - Max<float>(column, left);
      sum += width * height * GreyAt(image, column, row);
    }
  }
  return sum / ((right - left) * (bottom - top));
}

}  // namespace tiepoint
