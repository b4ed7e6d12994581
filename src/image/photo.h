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

struct Photo {
  GreyImage pixels;  // As stored: EXIF's orientation is not applied.
  PhotoMetadata metadata;
  // 0 where a pixel is at least half transparent, and 255 elsewhere. Empty if none is.
  GreyImage opacity;
};

using Colour = std::array<std::uint8_t, 3>;  // Red, green, blue.

struct ColourImage {
  // Of the pixel that holds the point, or the nearest one.
  Colour At(float x, float y) const;

  int width = 0;
  int height = 0;
  LargeBuffer<Colour> pixels;
};

// All tell the format by content, and throw an Error with the cause unless it is a whole image.
Photo DecodePhoto(std::string_view file);
ColourImage DecodeColours(std::string_view file);
// 0 where the image is black or transparent, and 255 elsewhere. Lossy compression leaves noise in
// the black, so there anything under half of white counts as black.
GreyImage DecodeMask(std::string_view file);

}  // namespace tiepoint
