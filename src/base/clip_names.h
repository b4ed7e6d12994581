#pragma once

// How clips, and the folders of their frames, are named.

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <string>
#include <string_view>

namespace tiepoint {

// The folder of a clip's second video track has the clip's name, this suffix and a 2.
inline constexpr std::string_view kTrackFolderSuffix = ".track";

// Returns whether the extension is a video's, in any letter case. The small copies that cameras
// write beside their clips, as .lrv and .lrf, do not count.
inline bool HasVideoExtension(const std::filesystem::path& name) {
  constexpr std::array kExtensions{".mp4",  ".mov", ".m4v", ".mkv",  ".webm", ".avi", ".mts",
                                   ".m2ts", ".ts",  ".mpg", ".mpeg", ".3gp",  ".wmv", ".mxf",
                                   ".insv", ".360", ".osv", ".mjpg", ".mjpeg"};
  std::string extension = name.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return std::ranges::count(kExtensions, extension) > 0;
}

}  // namespace tiepoint
