#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

struct PhotoFile {
  std::string name;  // The path below the folder, with '/'.
  std::int64_t size_bytes = 0;
};

struct SkippedFile {
  std::string name;
  std::string cause;
};

struct PhotoFolder {
  std::vector<PhotoFile> photos;  // In natural name order.
  std::vector<SkippedFile> unreadable;
  std::size_t other_files = 0;            // Hidden, side-cars, or no image by name or by content.
  std::vector<SkippedFile> passed_links;  // Loops, second names and dangling links.
};

// Searches recursively and follows links, but takes each real file and folder once: by the name
// with the fewest links in it, and then the first in order. `excluded` is a file or a folder to
// leave out, unless it holds all of `folder`.
//
// `database` is a database, which is never opened: closing a file drops a process's locks on it.
PhotoFolder ScanPhotoFolder(const std::filesystem::path& folder,
                            const std::filesystem::path& excluded = {},
                            const std::filesystem::path& database = {});

}  // namespace tiepoint
