#include "base/manifest.h"

#include <sstream>

#include "base/fail.h"
#include "base/file.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

Hash HashOfFileOrLink(const fs::path& path) {
  if (fs::is_symlink(path)) return HashOf(fs::read_symlink(path).native());
  return WithErrorSubject(path.string(), [&] { return HashOfFile(path); });
}

}  // namespace

// An entry is the hash in decimal, a space, the name and a zero byte.
std::string ManifestEntry(const fs::path& folder, const fs::path& name) {
  return fmt::format("{} {}{}", HashOfFileOrLink(folder / name), name.native(), '\0');
}

std::string ReadManifest(const fs::path& folder) {
  const fs::path manifest = folder / kOutputManifestFileName;
  if (!fs::is_regular_file(manifest)) return {};
  return WithErrorSubject(manifest.string(), [&] { return ReadFile(manifest); });
}

std::set<fs::path> UnchangedFilesInManifest(const fs::path& folder) {
  std::istringstream entries(ReadManifest(folder));
  std::set<fs::path> files;
  Hash hash = 0;
  for (std::string name; std::getline((entries >> hash).ignore(), name, '\0');) {
    const fs::path file = folder / name;
    // Skip a name that leaves the folder or passes through a symbolic link: it could lead to a file
    // that Tiepoint did not write.
    if (!IsSafeRelativePath(name) || WithCanonicalParent(file) != file) continue;
    std::error_code unreachable;
    const fs::file_status status = fs::symlink_status(file, unreachable);
    if ((fs::is_symlink(status) || fs::is_regular_file(status)) && HashOfFileOrLink(file) == hash)
      files.insert(name);
  }
  return files;
}

}  // namespace tiepoint
