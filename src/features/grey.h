#pragma once

// Converts the caller's pixels, in any format, to the working image: the greys from 0 to 1 in which
// a detector finds features. The CPU and CUDA back ends compile these functions.

#include <cstdint>
#include <cstring>

#include "base/inline.h"
#include "features/grey_math.h"
#include "features/working_size.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// Reads float number `index` of a row. Values outside 0 to 1 are clamped, and NaN reads as 0.
TIEPOINT_INLINE float ReadFloatChannel(const std::uint8_t* row, int index) {
  float value = 0;
  // The row's pitch may leave the float unaligned.
  memcpy(&value, row + index * sizeof(float), sizeof(float));
  return ClampFloatChannel(value);
}

TIEPOINT_INLINE float GreyAt(const ImageView& image, int x, int y) {
  const auto* row = static_cast<const std::uint8_t*>(image.data) + y * image.pitch_bytes;
  const int red = 3 * x;
  switch (image.format) {
    case PixelFormat::kGrey8:
      return kByteToUnitGrey * row[x];
    case PixelFormat::kRgb8:
      return kByteToUnitGrey * Luma(row[red], row[red + 1], row[red + 2]);
    case PixelFormat::kGreyFloat:
      return ReadFloatChannel(row, x);
    default:
      return Luma(ReadFloatChannel(row, red), ReadFloatChannel(row, red + 1),
                  ReadFloatChannel(row, red + 2));
  }
}

// Calls `visit(x, grey)` for each pixel in row `y` of the working image. The CPU uses it, and gets
// a loop of its own for 8-bit grey so that the commonest case is vectorised.
template <class Visit>
TIEPOINT_INLINE void ForEachGreyOfRow(ImageView image, WorkingImageSize working, int y,
                                      const Visit& visit) {
  if (working.width != image.width || working.height != image.height) {
    for (int x = 0; x < working.width; ++x)
      visit(x, DownscaledGreyAt(image, working.downscale_x, working.downscale_y, x, y));
  } else if (image.format == PixelFormat::kGrey8) {
    const auto* row = static_cast<const std::uint8_t*>(image.data) + y * image.pitch_bytes;
    for (int x = 0; x < image.width; ++x) visit(x, kByteToUnitGrey * row[x]);
  } else {
    for (int x = 0; x < image.width; ++x) visit(x, GreyAt(image, x, y));
  }
}

// The number of rows that one GPU thread converts to grey.
constexpr int kGreyConversionRowsPerThread = 8;

// Calls `visit(y, grey)` for kGreyConversionRowsPerThread pixels of column `x` of the working
// image, from row `top` down. A GPU thread uses it. At the bottom edge it may visit the last row
// more than once.
template <class Visit>
TIEPOINT_INLINE void ForEachGreyOfColumn(const ImageView& image, WorkingImageSize working, int x,
                                         int top, const Visit& visit) {
  if (x >= working.width) return;
  if (working.width != image.width || working.height != image.height) {
    for (int y = top; y < Min(top + kGreyConversionRowsPerThread, working.height); ++y) {
      visit(y, DownscaledGreyAt(image, working.downscale_x, working.downscale_y, x, y));
    }
    return;
  }
  const auto row = [&](int i) { return Min(top + i, working.height - 1); };
  // All the pixels are read before any is written, so that the reads overlap.
  float greys[kGreyConversionRowsPerThread];
  for (int i = 0; i < kGreyConversionRowsPerThread; ++i) greys[i] = GreyAt(image, x, row(i));
  for (int i = 0; i < kGreyConversionRowsPerThread; ++i) visit(row(i), greys[i]);
}

}  // namespace tiepoint
