#pragma once

#include <stop_token>
#include <string>

#include "video/clip_streams.h"

namespace tiepoint {

// Returns ffmpeg's filters that take an HDR track to 8-bit BT.709. It decodes the track's first few
// key frames to choose their exposure.
std::string ToneMappingFilters(const Clip& clip, const ClipStreams& streams,
                               const VideoTrack& track, const std::stop_token& stop);

}  // namespace tiepoint
