#pragma once

// A frames folder that was made from a folder of clips says so in a hidden file. A scan of that
// folder then leaves it out, since its frames and links would be taken twice.

#include <array>
#include <climits>
#include <filesystem>
#include <fstream>

namespace tiepoint {

// This file holds the path from the frames folder to the folder of clips and photos.
inline constexpr const char* kFramesSourceRecordName = ".tiepoint-source";

// Returns the folder that a frames folder was made from, or an empty path if it records none.
inline std::filesystem::path SourceFolderOfFrames(const std::filesystem::path& frames_folder) {
  std::array<char, PATH_MAX> relative{};
  std::ifstream file(frames_folder / kFramesSourceRecordName, std::ios::binary);
  if (file.read(relative.data(), relative.size() - 1).gcount() == 0) return {};
  std::error_code unreachable;
  return std::filesystem::weakly_canonical(
      std::filesystem::absolute(frames_folder) / relative.data(), unreachable);
}

}  // namespace tiepoint
