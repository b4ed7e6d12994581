#pragma once

#include <string_view>

#include "base/file.h"
#include "image/exif.h"
#include "image/pixels.h"
#include "tiepoint/error.h"

namespace tiepoint {

// The file is an image, but of a kind that Tiepoint does not decode.
class UnsupportedImage : public Error {
  using Error::Error;
};

constexpr std::uint64_t kMaxImageFileBytes = 16 * kGibibyte;

struct Photo {
  GreyImage pixels;  // As stored: EXIF's orientation is not applied.
  PhotoMetadata metadata;
  // 0 where a pixel is at least half transparent, and 255 elsewhere. Empty if none is.
  GreyImage opacity;
  // Whether it is a deep image whose range is not simply that of the depth that holds its values.
  bool is_stretched = false;
};

// A photo's or a mask's file, of which only the header has been read. Errors hold the cause alone.
class ImageFile {
 public:
  // Throws if the header shows that the file is no image, or is over a limit.
  explicit ImageFile(const std::filesystem::path& path);

  // Returns about the most memory that reading and decoding it will take.
  std::size_t DecodingBytes() const;

  std::string ReadAll() &&;

 private:
  InputFile file_;
  std::string bytes_;
  std::uint64_t pixels_ = 0;  // 0 if the start of the file does not tell.
};

// All tell the format by content, and throw an Error with the cause unless it is a whole image.
Photo DecodePhoto(std::string_view file);
// Transparent pixels become a neutral grey.
ColourImage DecodeColours(std::string_view file);
// 0 where the image is black or transparent, and 255 elsewhere. Lossy compression leaves noise in
// the black, so there anything under half of white counts as black.
GreyImage DecodeMask(std::string_view file);

}  // namespace tiepoint
