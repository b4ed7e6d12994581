#include "database/stored_path.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/file.h"
#include "database/meta.h"

namespace tiepoint {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kPathSymlinkNamePrefix = "tiepoint-bookmark-";

Hash HashOfDatabaseFolderPath(const Connection& db) { return HashOf(db.folder().native()); }

std::optional<Hash> ReadStoredHashOfDatabaseFolderPath(Connection& db) {
  return ReadMetaInteger(db, "home");
}

std::string PathSymlinkName(Hash hash) {
  return fmt::format("{}{:016x}", kPathSymlinkNamePrefix, hash);
}

// Returns the cache folder that holds the symbolic links, or "bookmarks", by the XDG specification.
// It is empty for a user without a home.
fs::path PathSymlinkCacheFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return fs::path(cache) / "tiepoint";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/tiepoint" : fs::path();
}

std::optional<fs::path> ReadCachedPathSymlink(const std::string& name) {
  if (!name.starts_with(kPathSymlinkNamePrefix) || PathSymlinkCacheFolder().empty())
    return std::nullopt;
  std::error_code missing;
  const fs::path target = fs::read_symlink(PathSymlinkCacheFolder() / name, missing);
  return missing ? std::nullopt : std::optional(target);
}

// Creates a bookmark, and returns whether it exists afterwards.
bool CreateCachedPathSymlink(const std::string& name, const fs::path& target) {
  if (PathSymlinkCacheFolder().empty()) return false;
  std::error_code ignored;
  fs::create_directories(PathSymlinkCacheFolder(), ignored);
  fs::create_symlink(target, PathSymlinkCacheFolder() / name, ignored);
  return ReadCachedPathSymlink(name) == target;
}

// Returns `path` relative to `from`. Two paths that share only the root do not move together, so
// the result then stays absolute.
fs::path RelativePathIfSameTopFolder(const fs::path& path, const fs::path& from) {
  const auto top_folder = [](const fs::path& whole) {
    const fs::path below_root = whole.relative_path();
    return below_root.empty() ? below_root : *below_root.begin();
  };
  return top_folder(path) == top_folder(from) ? path.lexically_relative(from) : path;
}

// Tells whether a relative path leads through any named folder outside the one where it starts.
bool RevealsOutsideFolderNames(const fs::path& portable) {
  return portable.is_absolute() || (*portable.begin() == ".." && portable.has_parent_path() &&
                                    portable.parent_path().filename() != "..");
}

}  // namespace

std::string ToStoredPath(const Connection& db, const fs::path& path) {
  if (path.empty()) return {};
  const fs::path portable = RelativePathIfSameTopFolder(WithCanonicalParent(path), db.folder());
  if (!RevealsOutsideFolderNames(portable)) return portable;
  const std::string bookmark = PathSymlinkName(HashOf(portable.native()));
  // A user without a cache folder could never find the path again.
  return CreateCachedPathSymlink(bookmark, portable) ? bookmark : portable.native();
}

fs::path FromStoredPath(Connection& db, const std::string& stored) {
  if (stored.empty()) return {};
  const fs::path portable = ReadCachedPathSymlink(stored).value_or(stored);
  fs::path here = WithCanonicalParent(db.folder() / portable);
  std::error_code missing;
  if (fs::exists(here, missing)) return here;
  const std::optional<fs::path> home =
      ReadCachedPathSymlink(PathSymlinkName(ReadStoredHashOfDatabaseFolderPath(db).value_or(0)));
  if (!home) return here;
  const fs::path there = WithCanonicalParent(*home / portable);
  return fs::exists(there, missing) ? there : here;
}

bool AreStoredPathsRelativeToCurrentFolder(Connection& db) {
  return ReadStoredHashOfDatabaseFolderPath(db) == HashOfDatabaseFolderPath(db);
}

void MarkStoredPathsRelativeToCurrentFolder(Connection& db) {
  WriteMetaInteger(db, "home", HashOfDatabaseFolderPath(db));
  // Without the link, a database that moves alone only needs to be told where its photos are.
  CreateCachedPathSymlink(PathSymlinkName(HashOfDatabaseFolderPath(db)), db.folder());
}

}  // namespace tiepoint
