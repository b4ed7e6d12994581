#pragma once

#include <string_view>

#include "base/fail.h"
#include "image/codecs/canvas.h"
#include "image/photo.h"

namespace tiepoint {

PhotoMetadata DecodeHeic(std::string_view file, Canvas& canvas);
PhotoMetadata DecodeJpeg(std::string_view file, Canvas& canvas);
PhotoMetadata DecodePng(std::string_view file, Canvas& canvas);
PhotoMetadata DecodePnm(std::string_view file, Canvas& canvas);
PhotoMetadata DecodeTiff(std::string_view file, Canvas& canvas);
PhotoMetadata DecodeWebp(std::string_view file, Canvas& canvas);

// A decoder that is given only the start of a file may throw this.
class CutOff : public Error {
  using Error::Error;
};

[[noreturn]] inline void FailAsCutOff(std::string_view format) {
  Fail<CutOff>("the {} file is cut off", format);
}

[[noreturn]] inline void FailAsDamaged(std::string_view format, std::string_view cause) {
  Fail("damaged {} file: {}", format, cause);
}

[[noreturn]] inline void FailAsUnsupported(std::string_view what) {
  Fail<UnsupportedImage>(
      "it is {}, which Tiepoint does not read; convert it to an ordinary JPEG, PNG or TIFF", what);
}

}  // namespace tiepoint
