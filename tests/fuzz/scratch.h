#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace tiepoint {

// A folder for this process alone.
inline const std::filesystem::path& Scratch() {
  static const std::filesystem::path folder = [] {
    auto path =
        std::filesystem::temp_directory_path() / ("tiepoint-fuzz-" + std::to_string(getpid()));
    std::filesystem::create_directories(path);
    return path;
  }();
  return folder;
}

inline std::filesystem::path WriteScratch(const char* name, std::string_view bytes) {
  std::ofstream(Scratch() / name, std::ios::binary) << bytes;
  return Scratch() / name;
}

}  // namespace tiepoint
