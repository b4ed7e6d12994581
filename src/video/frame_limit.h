#pragma once

// Applies --max-frames to the chosen frames of all clips together.

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "video/frame_files.h"

namespace tiepoint {

// Shares out `limit` frames among clips that have these numbers of them. Each clip gets one, and
// the rest go by the clips' lengths. The limit must be at least the number of clips.
std::vector<std::size_t> ShareOutFrames(std::span<const std::size_t> counts, std::size_t limit);

// Leaves at most `limit` frames in use in the tracks' `folders`, or all if it is 0, and makes the
// others spares. They are evenly spread over the chosen ones, and so over the camera's motion.
// Returns how many are in use. Throws before any change if the policy forbids one.
std::size_t LimitFramesInUse(std::span<const std::filesystem::path> folders, std::size_t limit,
                             FrameOverwritePolicy policy);

}  // namespace tiepoint
