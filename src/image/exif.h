#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/gps.h"

namespace tiepoint {

inline constexpr std::string_view kExifHeader("Exif\0\0", 6);

struct PhotoMetadata {
  // Make, model, focal length and a hash of any serial numbers; empty if the photo names no camera.
  std::string camera;
  std::optional<double> focal_px;
  double digital_zoom = 1;  // Some cameras count it in the focal length's tags, and some do not.
  int orientation = 1;      // EXIF's code, 1 to 8.
  std::optional<GpsFix> gps;
  // A position that lacks its N/S or E/W tag could lie in any of four places, and is no prior. It
  // is given here as if it were north and east.
  std::optional<GpsFix> gps_without_hemisphere;
};

// One of EXIF's three lists of tags.
class ExifDirectory {
 public:
  virtual ~ExifDirectory() = default;
  // Both are empty if the tag is missing or of another type.
  virtual std::string Text(int tag) const = 0;
  virtual std::optional<double> Number(int tag, std::size_t index) const = 0;
};

// The size is that of the stored pixels, which may have been resized, turned or cropped since the
// tags were written. Whatever is missing or damaged is left out.
PhotoMetadata InterpretExif(const ExifDirectory& main, const ExifDirectory& photo,
                            const ExifDirectory& gps, int width, int height);

// The same for an EXIF block, with or without the "Exif" before its byte-order mark.
PhotoMetadata ParseExif(std::string_view block, int width, int height);

}  // namespace tiepoint
