#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tiepoint/gps.h"

namespace tiepoint {

// Returns an EXIF block that starts with kExifHeader. It names the camera's `model` unless that is
// empty, and holds the position if there is one.
std::string EncodeExif(std::string_view model, const std::optional<GpsFix>& position);

}  // namespace tiepoint
