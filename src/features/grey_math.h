#pragma once

// The formulas that turn the caller's pixels into greys from 0 to 1. This header also compiles as
// OpenCL C; see base/portable.h.

#ifdef __cplusplus
#include "base/portable.h"
#include "tiepoint/image_view.h"

namespace tiepoint {
#else
// OpenCL's view is of uploaded pixels, with no gaps between their rows.
struct ImageView {
  __global const uchar* data;
  int width;
  int height;
  // A pixel has 1 or 3 channels, each of 1 byte or of the 4 of a float.
  int channels;
  int channel_bytes;
};
#endif

TIEPOINT_REAL(kByteToUnitGrey, 1.0f / 255);

// Clamps a channel that came as a float to the range from 0 to 1. NaN becomes 0.
TIEPOINT_INLINE float ClampFloatChannel(float value) { return value > 0 ? Min(value, 1.0f) : 0.0f; }

// Returns the grey of a colour, with the weights of ITU-R BT.601.
TIEPOINT_INLINE float Luma(float red, float green, float blue) {
  return 0.299f * red + 0.587f * green + 0.114f * blue;
}

// Returns the grey of a pixel of the full-size image, from 0 to 1. It reads the image's memory, so
// grey.h defines it for C++ and CUDA, and opencl_image.cl for OpenCL.
TIEPOINT_INLINE float GreyAt(TIEPOINT_CONST_REF(ImageView) image, int x, int y);

// Returns pixel (x, y) of the image shrunk by the given factors. It is the mean over the area that
// the pixel covers, so the edges of the two images coincide.
TIEPOINT_INLINE float DownscaledGreyAt(TIEPOINT_CONST_REF(ImageView) image, float downscale_x,
                                       float downscale_y, int x, int y) {
  const float left = x * downscale_x;
  const float top = y * downscale_y;
  const float right = Min((x + 1) * downscale_x, (float)image.width);
  const float bottom = Min((y + 1) * downscale_y, (float)image.height);
  float sum = 0;
  for (int row = (int)top; row < bottom; ++row) {
    const float height = Min((float)(row + 1), bottom) - Max((float)row, top);
    for (int column = (int)left; column < right; ++column) {
      const float width = Min((float)(column + 1), right) - Max((float)column, left);
      sum += width * height * GreyAt(image, column, row);
    }
  }
  return sum / ((right - left) * (bottom - top));
}

#ifdef __cplusplus
}  // namespace tiepoint
#endif
