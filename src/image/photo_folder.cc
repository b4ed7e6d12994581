#include "image/photo_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>
#include <queue>
#include <set>

#include "base/clip_names.h"
#include "base/fail.h"
#include "base/frames_source.h"
#include "base/text.h"
#include "base/unicode.h"
#include "image/codecs/pnm.h"
#include "image/file_format.h"
#include "image/photo_names.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

bool StartsLikeAnImage(const fs::path& path, std::int64_t size_bytes) {
  std::array<char, 1024> buffer{};
  std::ifstream file(path, std::ios::binary);
  const std::string_view start(buffer.data(), file.read(buffer.data(), buffer.size()).gcount());
  const FileFormat::Kind kind = FormatOf(start).kind;
  if (kind == FileFormat::Kind::kPnm) return IsPlausiblePnm(start, size_bytes);
  return kind != FileFormat::Kind::kUnknown && kind != FileFormat::Kind::kVideo;
}

// Returns whether `inner` is `outer` or lies below it. Both paths must be canonical.
bool IsSameOrAncestor(const fs::path& outer, const fs::path& inner) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

// A file, folder or link that the scan has yet to visit.
struct UnvisitedPath {
  // Returns whether `other` is visited first, and so names any file that both entries lead to.
  bool operator<(const UnvisitedPath& other) const {
    return symlinks_in_path != other.symlinks_in_path ? symlinks_in_path > other.symlinks_in_path
                                                      : NaturalLess(other.name, name);
  }

  // The entry's path relative to the scanned folder.
  std::string name;
  // The entry's absolute path, in which only the last part may be a link.
  fs::path path;
  bool is_symlink = false;
  // The number of parts of `name` that are symbolic links.
  int symlinks_in_path = 0;
};

// Walks a folder tree once, visiting the entries with the fewest links in their names first.
class PhotoFolderScanner {
 public:
  // The paths must be canonical. `excluded` and `database` may also be empty.
  PhotoFolderScanner(fs::path root, fs::path excluded, fs::path database)
      : root_(std::move(root)),
        excluded_path_(std::move(excluded)),
        database_path_(std::move(database)) {}

  PhotoFolderScan Scan() && {
    QueueChildren({}, root_);
    while (!unvisited_.empty()) {
      const UnvisitedPath entry = unvisited_.top();
      unvisited_.pop();
      try {
        Visit(entry);
      } catch (const fs::filesystem_error& error) {
        result_.unreadable.push_back({entry.name, error.code().message()});
      }
    }
    DropRawFilesWithDevelopedCopy();
    std::ranges::sort(result_.photos, NaturalLess, &PhotoFile::name);
    std::ranges::sort(result_.unreadable, NaturalLess, &SkippedFile::name);
    std::ranges::sort(result_.passed_links, NaturalLess, &SkippedFile::name);
    std::ranges::sort(result_.clips, NaturalLess);
    return std::move(result_);
  }

 private:
  // Removes each RAW file that has a developed copy beside it. A camera that saves RAW and JPEG
  // gives both the same stem, and a converter may instead append an extension.
  void DropRawFilesWithDevelopedCopy() {
    const auto stem_of = [](fs::path name) {
      return CaseFolded(name.replace_extension().native());
    };
    const auto is_raw = [](const PhotoFile& file) { return HasCameraRawExtension(file.name); };
    if (std::ranges::none_of(result_.photos, is_raw)) return;
    std::set<std::string> developed;
    for (const PhotoFile& file : result_.photos) {
      if (!is_raw(file)) developed.insert(stem_of(file.name));
    }
    result_.other_files += std::erase_if(result_.photos, [&](const PhotoFile& file) {
      return is_raw(file) &&
             (developed.contains(stem_of(file.name)) || developed.contains(CaseFolded(file.name)));
    });
  }

  void QueueChildren(const UnvisitedPath& folder, const fs::path& real_path) {
    for (const fs::directory_entry& child : fs::directory_iterator(real_path)) {
      std::error_code reported_by_visit;
      const bool is_symlink = child.is_symlink(reported_by_visit);
      unvisited_.push({folder.name / child.path().filename(), child.path(), is_symlink,
                       folder.symlinks_in_path + (is_symlink ? 1 : 0)});
    }
  }

  void Visit(const UnvisitedPath& entry) {
    if (IsHiddenName(entry.name)) {
      ++result_.other_files;
      return;
    }
    struct stat status{};
    if (stat(entry.path.c_str(), &status) != 0) {
      RecordStatFailure(entry, errno);
      return;
    }
    const fs::path real_path = entry.is_symlink ? fs::canonical(entry.path) : entry.path;
    if (IsExcluded(real_path) || real_path == database_path_.native() + "-journal") return;
    if (real_path == database_path_) {
      ++result_.other_files;
      return;
    }
    if (S_ISDIR(status.st_mode)) {
      VisitFolder(entry, real_path);
    } else {
      VisitFile(entry, real_path, status);
    }
  }

  bool IsExcluded(const fs::path& real_path) const {
    return !excluded_path_.empty() && IsSameOrAncestor(excluded_path_, real_path) &&
           !IsSameOrAncestor(excluded_path_, root_);
  }

  // Records an entry for which stat() failed with `error`.
  void RecordStatFailure(const UnvisitedPath& entry, int error) {
    const std::string cause = std::generic_category().message(error);
    if (entry.is_symlink && ClassifyFileName(entry.name) != PhotoStatusByExtension::kImage) {
      result_.passed_links.push_back({entry.name, "a link that leads nowhere: " + cause});
    } else if (error != ENOENT || ClassifyFileName(entry.name) == PhotoStatusByExtension::kImage) {
      result_.unreadable.push_back({entry.name, cause});
    } else {
      // The file was removed after its folder was listed, as temporary files are.
      ++result_.other_files;
    }
  }

  void VisitFolder(const UnvisitedPath& entry, const fs::path& real_path) {
    // Following a link to a folder above the photos would bring in everything that lies beside
    // them.
    if (IsSameOrAncestor(real_path, root_) ||
        IsSameOrAncestor(real_path, entry.path.parent_path())) {
      result_.passed_links.push_back({entry.name, "a loop: it leads to a folder that holds it"});
    } else if (IsSameOrAncestor(root_, SourceFolderOfFrames(real_path))) {
      ++result_.other_files;
    } else if (RecordFirstVisit(entry, real_path)) {
      QueueChildren(entry, real_path);
    }
  }

  void VisitFile(const UnvisitedPath& entry, const fs::path& real_path, const struct stat& status) {
    const PhotoStatusByExtension name_class = ClassifyFileName(entry.name);
    const bool regular = S_ISREG(status.st_mode);
    const bool photo = name_class == PhotoStatusByExtension::kImage ||
                       (name_class == PhotoStatusByExtension::kUndecided && regular &&
                        StartsLikeAnImage(real_path, status.st_size));
    // Some network file systems repeat inode numbers, so those are trusted only for hard links.
    const std::string identity = status.st_nlink > 1
                                     ? fmt::format("{}:{}", status.st_dev, status.st_ino)
                                     : real_path.string();
    if (!photo) {
      ++result_.other_files;
      if (regular && HasVideoExtension(entry.name) && RecordFirstVisit(entry, identity))
        result_.clips.push_back(entry.name);
    } else if (!regular) {
      result_.unreadable.push_back({entry.name, "not a regular file"});
    } else if (RecordFirstVisit(entry, identity)) {
      result_.photos.push_back({entry.name, status.st_size});
    }
  }

  // Returns whether `entry` is the first to reach the file or folder with this `identity`. A later
  // one is recorded as a second name.
  bool RecordFirstVisit(const UnvisitedPath& entry, const std::string& identity) {
    const auto [taken, is_new] = first_name_by_file_identity_.emplace(identity, entry.name);
    if (!is_new) result_.passed_links.push_back({entry.name, "a second name for " + taken->second});
    return is_new;
  }

  fs::path root_;
  fs::path excluded_path_;
  fs::path database_path_;
  std::priority_queue<UnvisitedPath> unvisited_;
  std::map<std::string, std::string> first_name_by_file_identity_;
  PhotoFolderScan result_;
};

}  // namespace

PhotoFolderScan ScanPhotoFolder(const fs::path& folder, const fs::path& excluded,
                                const fs::path& database) {
  try {
    std::error_code missing;
    return PhotoFolderScanner(fs::canonical(folder), fs::canonical(excluded, missing),
                              fs::canonical(database, missing))
        .Scan();
  } catch (const fs::filesystem_error& error) {
    Fail("{}: {}", folder.string(), error.code().message());
  }
}

}  // namespace tiepoint
