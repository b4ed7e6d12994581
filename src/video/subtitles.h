#pragma once

// The positions and zoom settings that a drone writes into a clip's subtitles.

#include <filesystem>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "tiepoint/gps.h"
#include "video/clip.h"

namespace tiepoint {

// The limit on a clip's subtitles. A drone writes about 40 MB in an hour.
constexpr std::uint64_t kMaxSubtitleBytes = 256 * kMebibyte;

// What one subtitle, or cue, says of the time in which it is shown.
struct TelemetryCue {
  double start_seconds = 0;
  double end_seconds = 0;
  GpsFix position = {};
  // This is the focal length times the digital zoom, in the drone's own units, or 0 if unknown.
  double zoom = 0;
};

// What a clip's subtitles say of its frames. Other subtitles than a drone's say nothing.
struct Telemetry {
  // Returns the position at a time, between those of the cues around it. There is none unless a cue
  // with a position is shown then, or within a second.
  std::optional<GpsFix> PositionAt(double seconds) const;
  // Returns the zoom at a time, or 0 if the subtitles never state one.
  double ZoomAt(double seconds) const;

  // These are the cues that state a position, and those that state a zoom, in the order of time.
  std::vector<TelemetryCue> positions;
  std::vector<TelemetryCue> zooms;
  // This names the first line that could not be understood and the cause, or is empty.
  std::string problem;
};

// Returns the file with the clip's name and the extension .srt, or an empty path if there is none.
std::filesystem::path SubtitleFileOf(const std::filesystem::path& clip);

// Reads a SubRip file. One that cannot be read gives no cues, and a problem.
Telemetry ReadSubtitleFile(const std::filesystem::path& file);

// Reads the subtitles in the clip's stream of this index.
Telemetry ReadSubtitleStream(const Clip& clip, int stream, const std::stop_token& stop);

}  // namespace tiepoint
