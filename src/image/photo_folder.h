#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

struct PhotoFile {
  std::string name;  // The path below the folder, with '/'.
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;
};

struct SkippedFile {
  std::string name;
  std::string cause;
};

struct PhotoFolder {
  std::vector<PhotoFile> photos;  // In natural name order.
  std::vector<SkippedFile> unreadable;
  std::size_t other_files = 0;  // Hidden, or not named like an image.
};

// Searches recursively, following links but visiting no folder twice.
PhotoFolder ScanPhotoFolder(const std::filesystem::path& folder);

}  // namespace tiepoint
