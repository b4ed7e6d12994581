#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace tiepoint {

// Returns a temporary folder that only this process uses, and creates it on the first call.
inline const std::filesystem::path& Scratch() {
  static const std::filesystem::path folder = [] {
    auto path =
        std::filesystem::temp_directory_path() / ("tiepoint-fuzz-" + std::to_string(getpid()));
    std::filesystem::create_directories(path);
    return path;
  }();
  return folder;
}

// Writes a file into the Scratch() folder, and returns its path.
inline std::filesystem::path WriteScratch(const std::filesystem::path& name,
                                          std::string_view bytes) {
  std::filesystem::create_directories((Scratch() / name).parent_path());
  std::ofstream(Scratch() / name, std::ios::binary) << bytes;
  return Scratch() / name;
}

}  // namespace tiepoint
