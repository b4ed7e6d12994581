#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/large_buffer.h"
#include "image/exif.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// 8-bit grey pixels with no gaps between rows.
class GreyImage {
 public:
  static constexpr std::int64_t kMaxPixels = 1'000'000'000;

  GreyImage() = default;
  // Leaves the pixels uninitialised. Throws, before allocating, if there are more than kMaxPixels.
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

struct Photo {
  GreyImage pixels;  // As stored: EXIF's orientation is not applied.
  PhotoMetadata metadata;
};

using Colour = std::array<std::uint8_t, 3>;  // Red, green, blue.

struct ColourImage {
  // Of the pixel that holds the point, or the nearest one.
  Colour At(float x, float y) const;

  int width = 0;
  int height = 0;
  LargeBuffer<Colour> pixels;
};

// Both tell the format by content, and throw an Error with the cause unless it is a whole image.
Photo DecodePhoto(std::string_view file);
ColourImage DecodeColours(std::string_view file);

}  // namespace tiepoint
