#pragma once

// What ffmpeg says of the streams in a clip's file.

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "video/clip.h"

namespace tiepoint {

// How a video track's pictures map to directions, by the container's spherical metadata.
enum class TrackProjection : std::uint8_t {
  kFlat,
  kEquirectangular,
  // The track is a cube map, a part of a sphere or the like, for which there is no camera model.
  kOtherSpherical,
};

struct VideoTrack {
  // This counts the file's video tracks from 0, without its cover art.
  int index = 0;
  bool is_interlaced = false;
  // This is true for the transfer functions HLG and PQ.
  bool is_hdr = false;
  bool names_colour_space = true;
  TrackProjection projection = TrackProjection::kFlat;
};

struct ClipStreams {
  // Returns the name of the option that keeps this ffmpeg from repeating or dropping frames.
  const char* FrameSyncOption() const { return ffmpeg_has_fps_mode ? "-fps_mode" : "-vsync"; }

  // This is empty if ffmpeg finds no video in the file. A VideoFrameReader then says why.
  std::vector<VideoTrack> tracks;
  // This is ffmpeg's index of the first stream of subtitles that are text.
  std::optional<int> subtitles;
  // ffmpeg 5.1 brought the option -fps_mode, and later releases dropped the -vsync of earlier ones.
  bool ffmpeg_has_fps_mode = true;
};

// Asks ffmpeg for the file's streams. It decodes no more than their first frames.
ClipStreams ProbeClip(const Clip& clip, const std::stop_token& stop);

}  // namespace tiepoint
