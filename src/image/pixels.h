#pragma once

#include <array>
#include <cstdint>

#include "base/large_buffer.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// An image that owns its 8-bit grey pixels, with no gaps between rows.
class GreyImage {
 public:
  static constexpr std::int64_t kMaxPixels = 1'000'000'000;
  static constexpr std::int64_t kMaxSidePx = 1'000'000;

  // Throws if an image of this size would exceed kMaxPixels or kMaxSidePx.
  static void CheckSize(std::int64_t width, std::int64_t height);

  GreyImage() = default;
  // Checks the size, and allocates the pixels without initialising them.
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

// A pixel's red, green and blue, in that order.
using Colour = std::array<std::uint8_t, 3>;

// Transparent and masked pixels are drawn in this grey.
inline constexpr std::uint8_t kGreyForMaskedPixels = 128;

// An image that owns its 8-bit RGB pixels, with no gaps between rows.
struct ColourImage {
  // Returns the colour of the pixel that holds the point, or of the nearest pixel if it lies
  // outside.
  Colour At(float x, float y) const;

  // Throws unless the image has the size of its camera.
  void RequireSize(int camera_width, int camera_height) const;

  int width = 0;
  int height = 0;
  LargeBuffer<Colour> pixels;
};

}  // namespace tiepoint
