#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <stop_token>
#include <string>

#include "tiepoint/progress.h"

namespace tiepoint {

struct VideoOptions {
  double frame_rate = 0;  // Frames a second; 0 chooses by motion.

  void Validate() const;
};

struct VideoFrames {
  std::size_t in_clip = 0;
  std::size_t chosen = 0;
  bool reused = false;            // The folder was already up to date.
  std::set<std::string> removed;  // An earlier run's frames that are no longer chosen.
};

// Makes `folder` a photo folder that holds the chosen frames of `clip` and no other photos. It
// refuses a folder with photos from elsewhere. A clip that is damaged in part gives a warning.
VideoFrames WriteFrames(const std::filesystem::path& clip, const std::filesystem::path& folder,
                        const VideoOptions& options, int threads, Progress& progress,
                        const std::stop_token& stop);

}  // namespace tiepoint
