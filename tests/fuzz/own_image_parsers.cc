// Fuzzes the parsers of image files that Tiepoint implements itself: the detection of formats and
// of RAW files in TIFF, HEIF's boxes, PNM, and the interpretation of EXIF's and XMP's tags.

#include <algorithm>
#include <cmath>

#include "entry.h"
#include "image/codecs/heif_boxes.h"
#include "image/codecs/pnm.h"
#include "image/file_format.h"
#include "image/photo.h"
#include "image/xmp.h"

namespace tiepoint {
namespace {

void ParseAsExif(std::string_view block) {
  const PhotoMetadata metadata = ParseExif(block, 1500, 1000);
  Expect(metadata.orientation >= 1 && metadata.orientation <= 8);
  Expect(std::isfinite(metadata.focal_px.value_or(0)));
}

// The input is the attributes of a sound packet, since the XML itself is Exempi's to parse.
void ParseAsXmpAttributes(std::string_view attributes) {
  const std::string packet =
      "<x:xmpmeta xmlns:x='adobe:ns:meta/'>"
      "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>"
      "<rdf:Description xmlns:GPano='http://ns.google.com/photos/1.0/panorama/'"
      " xmlns:drone-dji='http://www.dji.com/drone-dji/1.0/'" +
      std::string(attributes) + "/></rdf:RDF></x:xmpmeta>";
  const PhotoMetadata metadata = WithXmp({}, packet, 2000, 1000);
  const GpsFix gps = metadata.gps.value_or(GpsFix{});
  Expect(std::abs(gps.latitude_degrees) <= 90 && std::abs(gps.longitude_degrees) <= 180 &&
         std::isfinite(gps.altitude_m.value_or(0)));
  for (const auto& values : {metadata.position_std_m, metadata.gravity})
    Expect(!values || std::ranges::all_of(*values, [](double one) { return std::isfinite(one); }));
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
  if (bytes.starts_with(' ')) return ParseAsXmpAttributes(bytes);
  ParseAsExif(bytes);
  ParseAsFile(bytes);
}

}  // namespace tiepoint
