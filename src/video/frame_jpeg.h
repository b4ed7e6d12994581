#pragma once

#include <string>
#include <string_view>

#include "video/video_frame.h"

namespace tiepoint {

// The comment comes straight after the JFIF header.
std::string EncodeJpeg(const VideoFrame& frame, std::string_view comment);

}  // namespace tiepoint
