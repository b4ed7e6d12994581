#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/gps.h"

namespace tiepoint {

struct PhotoMetadata {
  std::string camera;  // Make, model and focal length; empty if the photo names no camera.
  std::optional<double> focal_px;
  int orientation = 1;  // EXIF's code, 1 to 8.
  std::optional<GpsFix> gps;
};

// `tiff` is an EXIF block from its byte-order mark on. The size is that of the stored pixels, which
// may have been resized since the block was written. Whatever is missing or damaged is left out.
PhotoMetadata ParseExif(std::string_view tiff, int width, int height);

}  // namespace tiepoint
