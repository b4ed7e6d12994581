#include "image/pixels.h"

#include <algorithm>

#include "base/fail.h"

namespace tiepoint {

void GreyImage::CheckSize(std::int64_t width, std::int64_t height) {
  if (static_cast<double>(width) * height > kMaxPixels) {
    Fail("{}x{} pixels is over the limit of {} megapixels", width, height, kMaxPixels / 1'000'000);
  }
  if (std::max(width, height) > kMaxSidePx) {
    Fail("{}x{} pixels is over the limit of {} on a side", width, height, kMaxSidePx);
  }
}

GreyImage::GreyImage(std::int64_t width, std::int64_t height)
    : width_(static_cast<int>(width)), height_(static_cast<int>(height)) {
  CheckSize(width, height);
  pixels_ = MakeLargeBuffer<std::uint8_t>(size());
}

void ColourImage::RequireSize(int camera_width, int camera_height) const {
  if (width != camera_width || height != camera_height)
    Fail("it is {}x{}, but its camera is {}x{}", width, height, camera_width, camera_height);
}

Colour ColourImage::At(float x, float y) const {
  const auto index = [](float coordinate, int size) {
    return static_cast<std::size_t>(coordinate > 0 ? std::min<double>(coordinate, size - 1) : 0);
  };
  return pixels[index(y, height) * width + index(x, width)];
}

}  // namespace tiepoint
