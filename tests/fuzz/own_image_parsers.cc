// Fuzzes the parsers of image files that Tiepoint implements itself: the detection of formats and
// of RAW files in TIFF, HEIF's boxes, PNM, and the interpretation of EXIF's tags.

#include <cmath>
#include <cstdlib>

#include "entry.h"
#include "image/codecs/heif_boxes.h"
#include "image/codecs/pnm.h"
#include "image/file_format.h"
#include "image/photo.h"

namespace tiepoint {
namespace {

void Expect(bool holds) {
  if (!holds) std::abort();
}

void ParseAsExif(std::string_view block) {
  const PhotoMetadata metadata = ParseExif(block, 1500, 1000);
  Expect(metadata.orientation >= 1 && metadata.orientation <= 8);
  Expect(std::isfinite(metadata.focal_px.value_or(0)));
}

void ParseAsFile(std::string_view file) {
  const FileFormat::Kind kind = FormatOf(file).kind;
  if (kind == FileFormat::Kind::kPnm) {
    const bool plausible = IsPlausiblePnm(file, std::ssize(file));
    Expect(DecodePhoto(file).pixels.size() > 0 && plausible);
    Expect(DecodeMask(file).width() == DecodeColours(file).width);
  } else if (kind == FileFormat::Kind::kHeif) {
    const HeifCrop frame = ReadHeifCrop(file);
    Expect(frame.left >= 0 && frame.top >= 0 && frame.orientation >= 1 && frame.orientation <= 8);
  }
}

}  // namespace

void Feed(std::string_view bytes) {
  ParseAsExif(bytes);
  ParseAsFile(bytes);
}

}  // namespace tiepoint
