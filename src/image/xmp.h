#pragma once

#include <string_view>

#include "image/exif.h"

namespace tiepoint {

// The bytes with which the segment of an XMP packet starts in a JPEG file.
inline constexpr std::string_view kJpegXmpHeader("http://ns.adobe.com/xap/1.0/\0", 29);

// A larger packet counts as unreadable. That is four times what a JPEG segment can hold.
constexpr std::size_t kMaxXmpPacketBytes = 256 << 10;

// Returns what EXIF says of a photo, with what the GPano and DJI tags of its XMP packet add. The
// size is that of the stored pixels. A tag that is missing or out of range is left out.
PhotoMetadata WithXmp(PhotoMetadata from_exif, std::string_view packet, int width, int height);

}  // namespace tiepoint
