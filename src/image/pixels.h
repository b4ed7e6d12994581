#pragma once

#include <array>
#include <cstdint>

#include "base/large_buffer.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// 8-bit grey pixels with no gaps between rows.
class GreyImage {
 public:
  static constexpr std::int64_t kMaxPixels = 1'000'000'000;
  static constexpr std::int64_t kMaxSide = 1'000'000;

  // Throws unless an image of this size is within both limits.
  static void CheckSize(std::int64_t width, std::int64_t height);

  GreyImage() = default;
  // Leaves the pixels uninitialised. Checks the size before allocating.
  GreyImage(std::int64_t width, std::int64_t height);

  int width() const { return width_; }
  int height() const { return height_; }
  std::size_t size() const { return static_cast<std::size_t>(width_) * height_; }
  std::uint8_t* Row(int y) { return pixels_.get() + static_cast<std::size_t>(y) * width_; }
  const std::uint8_t* Row(int y) const {
    return pixels_.get() + static_cast<std::size_t>(y) * width_;
  }
  ImageView View() const {
    return {pixels_.get(), width_, height_, static_cast<std::size_t>(width_), PixelFormat::kGrey8};
  }

 private:
  int width_ = 0;
  int height_ = 0;
  LargeBuffer<std::uint8_t> pixels_;
};

using Colour = std::array<std::uint8_t, 3>;  // Red, green, blue.

// Transparent and masked pixels are drawn in this grey.
inline constexpr std::uint8_t kHiddenGrey = 128;

struct ColourImage {
  // Of the pixel that holds the point, or the nearest one.
  Colour At(float x, float y) const;

  int width = 0;
  int height = 0;
  LargeBuffer<Colour> pixels;
};

}  // namespace tiepoint
