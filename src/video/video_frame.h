#pragma once

#include <cstddef>
#include <memory>

#include "image/pixels.h"

namespace tiepoint {

// The shares of red and blue in luma.
struct ColourMatrix {
  float red = 0;
  float blue = 0;
};

inline constexpr ColourMatrix kBt601{0.299F, 0.114F};
inline constexpr ColourMatrix kBt709{0.2126F, 0.0722F};
inline constexpr ColourMatrix kBt2020{0.2627F, 0.0593F};

// In the clip's own YCbCr 4:2:0, because most frames are never wanted in colour.
struct VideoFrame {
  std::size_t number = 0;  // From 0.
  double seconds = 0;      // Since the first frame.
  GreyImage luma;
  GreyImage blue_chroma;  // Half as wide and high, rounded up.
  GreyImage red_chroma;
  ColourMatrix matrix = kBt601;
  bool full_range = false;  // Otherwise black is 16 and white is 235.
};

using SharedFrame = std::shared_ptr<const VideoFrame>;

}  // namespace tiepoint
