#pragma once

#include <string_view>

#include "base/fail.h"
#include "image/codecs/canvas.h"
#include "image/photo.h"
#include "image/xmp.h"

namespace tiepoint {

// Each of these decodes the bytes of a file of one format into `canvas`, and returns the file's
// metadata. It throws an Error with the cause if the file is damaged, truncated or unsupported.
PhotoMetadata DecodeHeif(std::string_view file, DecoderCanvas& canvas);
PhotoMetadata DecodeJpeg(std::string_view file, DecoderCanvas& canvas);
PhotoMetadata DecodePng(std::string_view file, DecoderCanvas& canvas);
PhotoMetadata DecodePnm(std::string_view file, DecoderCanvas& canvas);
PhotoMetadata DecodeTiff(std::string_view file, DecoderCanvas& canvas);
PhotoMetadata DecodeWebp(std::string_view file, DecoderCanvas& canvas);

// The error for a file that ends too soon. It is expected when a decoder is given only a file's
// start.
class TruncatedFileError : public Error {
  using Error::Error;
};

[[noreturn]] inline void FailAsCutOff(std::string_view format) {
  Fail<TruncatedFileError>("the {} file is cut off", format);
}

[[noreturn]] inline void FailAsDamaged(std::string_view format, std::string_view cause) {
  Fail("damaged {} file: {}", format, cause);
}

// Throws UnsupportedImage. `what` completes the words "it is", as in "an animated WebP file".
[[noreturn]] inline void FailAsUnsupported(std::string_view what) {
  Fail<UnsupportedImage>(
      "it is {}, which Tiepoint does not read; convert it to an ordinary JPEG, PNG or TIFF", what);
}

}  // namespace tiepoint
