#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

// A file that a scan of a folder takes for a photo.
struct PhotoFile {
  // The file's path relative to the scanned folder, with '/' between its parts.
  std::string name;
  std::int64_t size_bytes = 0;
};

// A file or a link that was left out, with the cause in words for the user.
struct SkippedFile {
  std::string name;
  std::string cause;
};

// The result of scanning a folder for photos. Each list is in natural order of names.
struct PhotoFolderScan {
  std::vector<PhotoFile> photos;
  // The photos and folders that could not be examined, for lack of permission for example.
  std::vector<SkippedFile> unreadable;
  // The number of files that are hidden, are side-cars, or are no images by name or by content.
  std::size_t other_files = 0;
  // The links that were not followed: loops, second names for a file, and dangling links.
  std::vector<SkippedFile> passed_links;
  // The files that are named as videos are. They count among the other files too.
  std::vector<std::string> clips = {};
};

// Finds the photos under `folder`. It follows links, but takes each real file and folder once: by
// the name with the fewest links in it, and then the first in natural order.
//
// `excluded` is a file or a folder to leave out, unless it holds all of `folder`. `database` is a
// file that must not be opened, because closing it would drop this process's locks on it.
PhotoFolderScan ScanPhotoFolder(const std::filesystem::path& folder,
                                const std::filesystem::path& excluded = {},
                                const std::filesystem::path& database = {});

}  // namespace tiepoint
