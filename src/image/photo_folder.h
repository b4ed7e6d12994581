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
  std::int64_t changed_ns = 0;  // Unlike the time of modification, no program can set it back.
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
// Files of unknown names are opened, and closing a file drops this process's POSIX locks on it:
// call this before locking a database that may lie in the folder.
PhotoFolder ScanPhotoFolder(const std::filesystem::path& folder,
                            const std::filesystem::path& excluded = {});

}  // namespace tiepoint
