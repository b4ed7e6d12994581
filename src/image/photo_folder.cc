#include "image/photo_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <map>
#include <queue>
#include <set>

#include "base/fail.h"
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

// Both are canonical.
bool IsOrHolds(const fs::path& outer, const fs::path& inner) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

struct Entry {
  // Whether the other has the better claim to a file that both lead to.
  bool operator<(const Entry& other) const {
    return links != other.links ? links > other.links : NaturalLess(other.name, name);
  }

  std::string name;
  fs::path place;  // Canonical but for its last part.
  bool is_link = false;
  int links = 0;  // In the whole name.
};

class Scanner {
 public:
  // All are canonical, or the last two empty.
  Scanner(fs::path root, fs::path excluded, fs::path database)
      : root_(std::move(root)), excluded_(std::move(excluded)), locked_(std::move(database)) {}

  PhotoFolder Scan() && {
    List({}, root_);
    while (!waiting_.empty()) {
      const Entry entry = waiting_.top();
      waiting_.pop();
      try {
        Visit(entry);
      } catch (const fs::filesystem_error& error) {
        found_.unreadable.push_back({entry.name, error.code().message()});
      }
    }
    PassOverDevelopedRawFiles();
    std::ranges::sort(found_.photos, NaturalLess, &PhotoFile::name);
    std::ranges::sort(found_.unreadable, NaturalLess, &SkippedFile::name);
    std::ranges::sort(found_.passed_links, NaturalLess, &SkippedFile::name);
    return std::move(found_);
  }

 private:
  // A camera that saves RAW and JPEG gives both one stem, and a converter may add an extension.
  void PassOverDevelopedRawFiles() {
    const auto stem_of = [](fs::path name) {
      return CaseFolded(name.replace_extension().native());
    };
    const auto is_raw = [](const PhotoFile& file) { return IsRawName(file.name); };
    if (std::ranges::none_of(found_.photos, is_raw)) return;
    std::set<std::string> developed;
    for (const PhotoFile& file : found_.photos) {
      if (!is_raw(file)) developed.insert(stem_of(file.name));
    }
    found_.other_files += std::erase_if(found_.photos, [&](const PhotoFile& file) {
      return is_raw(file) &&
             (developed.contains(stem_of(file.name)) || developed.contains(CaseFolded(file.name)));
    });
  }

  void List(const Entry& folder, const fs::path& real) {
    for (const fs::directory_entry& child : fs::directory_iterator(real)) {
      std::error_code reported_by_visit;
      const bool is_link = child.is_symlink(reported_by_visit);
      waiting_.push({folder.name / child.path().filename(), child.path(), is_link,
                     folder.links + (is_link ? 1 : 0)});
    }
  }

  void Visit(const Entry& entry) {
    if (IsHiddenName(entry.name)) {
      ++found_.other_files;
      return;
    }
    struct stat status{};
    if (stat(entry.place.c_str(), &status) != 0) return ReportMissing(entry, errno);
    const fs::path real = entry.is_link ? fs::canonical(entry.place) : entry.place;
    if (IsExcluded(real) || real == locked_.native() + "-journal") return;
    if (real == locked_) {
      ++found_.other_files;
      return;
    }
    S_ISDIR(status.st_mode) ? VisitFolder(entry, real) : VisitFile(entry, real, status);
  }

  bool IsExcluded(const fs::path& real) const {
    return !excluded_.empty() && IsOrHolds(excluded_, real) && !IsOrHolds(excluded_, root_);
  }

  void ReportMissing(const Entry& entry, int error) {
    const std::string cause = std::generic_category().message(error);
    if (entry.is_link && JudgeFileName(entry.name) != NameSuggests::kImage) {
      found_.passed_links.push_back({entry.name, "a link that leads nowhere: " + cause});
    } else if (error != ENOENT || JudgeFileName(entry.name) == NameSuggests::kImage) {
      found_.unreadable.push_back({entry.name, cause});
    } else {
      ++found_.other_files;  // A temporary file that has just gone.
    }
  }

  void VisitFolder(const Entry& entry, const fs::path& real) {
    // Following a link to a folder above would bring in all that lies beside the photos.
    if (IsOrHolds(real, root_) || IsOrHolds(real, entry.place.parent_path())) {
      found_.passed_links.push_back({entry.name, "a loop: it leads to a folder that holds it"});
    } else if (Claim(entry, real)) {
      List(entry, real);
    }
  }

  void VisitFile(const Entry& entry, const fs::path& real, const struct stat& status) {
    const NameSuggests suggestion = JudgeFileName(entry.name);
    const bool regular = S_ISREG(status.st_mode);
    const bool photo =
        suggestion == NameSuggests::kImage || (suggestion == NameSuggests::kAnything && regular &&
                                               StartsLikeAnImage(real, status.st_size));
    // Some network file systems repeat inode numbers, so those are trusted only for hard links.
    const std::string identity =
        status.st_nlink > 1 ? fmt::format("{}:{}", status.st_dev, status.st_ino) : real.string();
    if (!photo) {
      ++found_.other_files;
    } else if (!regular) {
      found_.unreadable.push_back({entry.name, "not a regular file"});
    } else if (Claim(entry, identity)) {
      found_.photos.push_back({entry.name, status.st_size});
    }
  }

  // Reports the entry if another was there first.
  bool Claim(const Entry& entry, const std::string& identity) {
    const auto [taken, is_new] = name_of_identity_.emplace(identity, entry.name);
    if (!is_new) found_.passed_links.push_back({entry.name, "a second name for " + taken->second});
    return is_new;
  }

  fs::path root_;
  fs::path excluded_;
  fs::path locked_;
  std::priority_queue<Entry> waiting_;
  std::map<std::string, std::string> name_of_identity_;
  PhotoFolder found_;
};

}  // namespace

PhotoFolder ScanPhotoFolder(const fs::path& folder, const fs::path& excluded,
                            const fs::path& database) {
  try {
    std::error_code missing;
    return Scanner(fs::canonical(folder), fs::canonical(excluded, missing),
                   fs::canonical(database, missing))
        .Scan();
  } catch (const fs::filesystem_error& error) {
    Fail("{}: {}", folder.string(), error.code().message());
  }
}

}  // namespace tiepoint
