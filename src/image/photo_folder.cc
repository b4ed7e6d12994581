#include "image/photo_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <deque>
#include <set>

#include "base/fail.h"
#include "base/text.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// Includes formats that Tiepoint cannot decode: a photo must be reported, not passed over.
bool IsNamedLikeAnImage(const fs::path& path) {
  constexpr std::array kExtensions{".jpg",  ".jpeg", ".jpe",  ".jfif", ".png", ".tif", ".tiff",
                                   ".webp", ".heic", ".heif", ".avif", ".bmp", ".pgm", ".ppm",
                                   ".pnm",  ".dng",  ".cr2",  ".cr3",  ".nef", ".arw", ".raf",
                                   ".orf",  ".rw2",  ".exr",  ".jxl"};
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  return std::ranges::find(kExtensions, extension) != kExtensions.end();
}

class Scanner {
 public:
  explicit Scanner(fs::path root) : root_(std::move(root)) {}

  PhotoFolder Scan() && {
    for (folders_.emplace_back(); !folders_.empty(); folders_.pop_front()) {
      try {
        ScanFolder(folders_.front());
      } catch (const fs::filesystem_error& error) {
        if (folders_.front().empty()) Fail("{}: {}", root_.string(), error.code().message());
        found_.unreadable.push_back({folders_.front(), error.code().message()});
      }
    }
    std::ranges::sort(found_.photos, NaturalLess, &PhotoFile::name);
    return std::move(found_);
  }

 private:
  void ScanFolder(const fs::path& folder) {
    if (!visited_.insert(fs::canonical(root_ / folder)).second) return;
    // Sorted, so that a folder with two names always gets the same one.
    const std::set<fs::path> entries(fs::directory_iterator(root_ / folder), {});
    for (const fs::path& entry : entries) Classify(folder / entry.filename());
  }

  void Classify(const fs::path& name) {
    struct stat status{};
    const int error = stat((root_ / name).c_str(), &status) == 0 ? 0 : errno;
    const bool hidden = name.filename().string().starts_with('.');
    if (!hidden && S_ISDIR(status.st_mode)) {
      folders_.push_back(name);
    } else if (hidden || !IsNamedLikeAnImage(name)) {
      ++found_.other_files;
    } else if (S_ISREG(status.st_mode)) {
      found_.photos.push_back(
          {name, status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec});
    } else {
      found_.unreadable.push_back(
          {name, error != 0 ? std::generic_category().message(error) : "not a regular file"});
    }
  }

  fs::path root_;
  std::deque<fs::path> folders_;
  std::set<fs::path> visited_;
  PhotoFolder found_;
};

}  // namespace

PhotoFolder ScanPhotoFolder(const fs::path& folder) { return Scanner(folder).Scan(); }

}  // namespace tiepoint
