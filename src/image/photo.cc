#include "image/photo.h"

#include <algorithm>

#include "base/fail.h"
#include "image/decoders.h"

namespace tiepoint {
namespace {

std::size_t PixelCount(std::int64_t width, std::int64_t height) {
  if (width * height > GreyImage::kMaxPixels) {
    Fail("{}x{} pixels is over the limit of {} megapixels", width, height,
         GreyImage::kMaxPixels / 1'000'000);
  }
  return width * height;
}

PhotoMetadata Decode(std::string_view file, const Canvas& canvas) {
  if (file.empty()) Fail("the file is empty");
  if (file.starts_with("\xFF\xD8")) return DecodeJpeg(file, canvas);
  if (file.starts_with("\x89PNG")) return DecodePng(file, canvas);
  Fail("not a JPEG or PNG file; convert it to one of them");
}

}  // namespace

GreyImage::GreyImage(std::int64_t width, std::int64_t height)
    : width_(static_cast<int>(width)),
      height_(static_cast<int>(height)),
      pixels_(MakeLargeBuffer<std::uint8_t>(PixelCount(width, height))) {}

Colour ColourImage::At(float x, float y) const {
  const auto index = [](float place, int size) {
    return static_cast<std::size_t>(place > 0 ? std::min<double>(place, size - 1) : 0);
  };
  return pixels[index(y, height) * width + index(x, width)];
}

Photo DecodePhoto(std::string_view file) {
  Photo photo;
  photo.metadata = Decode(file, {false, [&](std::int64_t width, std::int64_t height) {
                                   return (photo.pixels = GreyImage(width, height)).Row(0);
                                 }});
  return photo;
}

ColourImage DecodeColours(std::string_view file) {
  ColourImage image;
  Decode(file, {true, [&](std::int64_t width, std::int64_t height) {
                  image = {static_cast<int>(width), static_cast<int>(height),
                           MakeLargeBuffer<Colour>(PixelCount(width, height))};
                  return reinterpret_cast<std::uint8_t*>(image.pixels.get());
                }});
  return image;
}

}  // namespace tiepoint
