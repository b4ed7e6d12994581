#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stop_token>
#include <string_view>

#include "tiepoint/progress.h"

namespace tiepoint {

struct VideoOptions {
  double frame_rate = 0;  // Frames a second; 0 chooses by motion.

  void Validate() const;
};

struct VideoFrames {
  std::size_t in_clip = 0;
  std::size_t chosen = 0;
  bool reused = false;   // The folder was already up to date.
  bool is_whole = true;  // The clip was read to its end without damage.
};

// What may happen to the frames that a folder holds already.
enum class FrameRights : std::uint8_t {
  kOnlyAdd,             // Another database may need them all.
  kRemoveReproducible,  // One may go if the clip gives the very same bytes, so that nothing is
                        // lost.
  kReplaceAny,
};

// Returns which frame of its clip a file of this name is, if it is named as a frame.
std::optional<std::size_t> FrameNumberOf(std::string_view name);

// Makes `folder` a photo folder that holds the chosen frames of `clip` and no other photos. It
// refuses, with the folder unchanged, one with photos from elsewhere or with frames that `rights`
// do not let it touch. A clip that is damaged in part gives a warning.
VideoFrames WriteFrames(const std::filesystem::path& clip, const std::filesystem::path& folder,
                        const VideoOptions& options, FrameRights rights, int threads,
                        Progress& progress, const std::stop_token& stop);

}  // namespace tiepoint
