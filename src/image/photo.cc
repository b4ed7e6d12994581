#include "image/photo.h"

#include "base/fail.h"
#include "image/decoders.h"

namespace tiepoint {

GreyImage::GreyImage(std::int64_t width, std::int64_t height)
    : width_(static_cast<int>(width)), height_(static_cast<int>(height)) {
  if (width * height > kMaxPixels) {
    Fail("{}x{} pixels is over the limit of {} megapixels", width, height, kMaxPixels / 1'000'000);
  }
  pixels_ = MakeLargeBuffer<std::uint8_t>(size());
}

Photo DecodePhoto(std::string_view file) {
  if (file.empty()) Fail("the file is empty");
  if (file.starts_with("\xFF\xD8")) return DecodeJpeg(file);
  if (file.starts_with("\x89PNG")) return DecodePng(file);
  Fail("not a JPEG or PNG file; convert it to one of them");
}

}  // namespace tiepoint
