#include "database/stored_path.h"

#include <fmt/format.h>

#include <cstdlib>

#include "base/file.h"

namespace tiepoint {

namespace fs = std::filesystem;

namespace {

constexpr std::string_view kBookmarkPrefix = "tiepoint-bookmark-";

Hash HashOfFolder(const Connection& db) { return HashOf(db.folder().native()); }

std::optional<Hash> StoredHome(Connection& db) {
  return db.QueryInteger("SELECT value FROM tiepoint_meta WHERE name = 'home'");
}

std::string BookmarkName(Hash hash) { return fmt::format("{}{:016x}", kBookmarkPrefix, hash); }

// Follows the XDG specification. The result is empty for a user without a home folder.
fs::path BookmarkFolder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/') return fs::path(cache) / "tiepoint";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/tiepoint" : fs::path();
}

std::optional<fs::path> ReadBookmark(const std::string& name) {
  if (!name.starts_with(kBookmarkPrefix) || BookmarkFolder().empty()) return std::nullopt;
  std::error_code missing;
  const fs::path target = fs::read_symlink(BookmarkFolder() / name, missing);
  return missing ? std::nullopt : std::optional(target);
}

// Returns whether the bookmark exists afterwards.
bool MakeBookmark(const std::string& name, const fs::path& target) {
  if (BookmarkFolder().empty()) return false;
  std::error_code ignored;
  fs::create_directories(BookmarkFolder(), ignored);
  fs::create_symlink(target, BookmarkFolder() / name, ignored);
  return ReadBookmark(name) == target;
}

// Two paths that share only the root do not move together, so the way then stays absolute.
fs::path WayTo(const fs::path& path, const fs::path& from) {
  const auto top_folder = [](const fs::path& whole) {
    const fs::path below_root = whole.relative_path();
    return below_root.empty() ? below_root : *below_root.begin();
  };
  return top_folder(path) == top_folder(from) ? path.lexically_relative(from) : path;
}

// Tells whether the way leads through any named folder outside the one where it starts.
bool NamesOtherFolders(const fs::path& way) {
  return way.is_absolute() ||
         (*way.begin() == ".." && way.has_parent_path() && way.parent_path().filename() != "..");
}

}  // namespace

std::string ToStoredPath(const Connection& db, const fs::path& path) {
  if (path.empty()) return {};
  const fs::path way = WayTo(Anchored(path), db.folder());
  if (!NamesOtherFolders(way)) return way;
  const std::string bookmark = BookmarkName(HashOf(way.native()));
  // A user without a cache folder could never find the path again.
  return MakeBookmark(bookmark, way) ? bookmark : way.native();
}

fs::path FromStoredPath(Connection& db, const std::string& stored) {
  if (stored.empty()) return {};
  const fs::path way = ReadBookmark(stored).value_or(stored);
  fs::path here = Anchored(db.folder() / way);
  std::error_code missing;
  if (fs::exists(here, missing)) return here;
  const std::optional<fs::path> home = ReadBookmark(BookmarkName(StoredHome(db).value_or(0)));
  if (!home) return here;
  const fs::path there = Anchored(*home / way);
  return fs::exists(there, missing) ? there : here;
}

bool IsAtHome(Connection& db) { return StoredHome(db) == HashOfFolder(db); }

void SettleAtHome(Connection& db) {
  db.Run("REPLACE INTO tiepoint_meta (name, value) VALUES ('home', ?)", HashOfFolder(db));
  // Without the link, a database that moves alone only needs to be told where its photos are.
  MakeBookmark(BookmarkName(HashOfFolder(db)), db.folder());
}

}  // namespace tiepoint
