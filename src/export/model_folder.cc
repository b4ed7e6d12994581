#include "export/model_folder.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "export/colmap_model.h"

namespace tiepoint {

namespace fs = std::filesystem;

ModelFolder::ModelFolder(fs::path folder, std::map<Hash, ModelFileHashes> written,
                         std::size_t new_pieces)
    : folder_(std::move(folder)), written_(std::move(written)) {
  if (fs::exists(fs::symlink_status(folder_)) && !fs::is_directory(folder_))
    Fail("{}: it is not a folder", folder_.string());
  for (std::size_t count = 0;; ++count) {
    const fs::path number = std::to_string(count);
    const fs::path piece = folder_ / number;
    // A link may lead to a model that lies elsewhere, and so it is not followed.
    if (!fs::is_directory(fs::symlink_status(piece))) {
      if (count >= new_pieces) return;
      if (fs::exists(fs::symlink_status(piece)))
        Fail("{}: a folder is needed here, not a file or a link", piece.string());
      continue;
    }
    for (const fs::directory_entry& file : fs::directory_iterator(piece)) {
      const fs::path name = file.path().filename();
      if (!IsFileOfColmapModel(name) || fs::is_directory(file.symlink_status())) continue;
      present_[number / name] =
          fs::is_regular_file(file.symlink_status())
              ? WithErrorSubject(file.path().string(), [&] { return HashOfFile(file.path()); })
              : 0;
    }
  }
}

void ModelFolder::RequireReplaceable(bool force) const {
  if (force) return;
  for (const auto& file : present_) {
    const auto has_file = [&](const auto& version) {
      const auto found = version.second.find(file.first);
      return found != version.second.end() && found->second == file.second;
    };
    if (std::ranges::any_of(written_, has_file)) continue;
    Fail("{}: it is not from this database, or was changed since; give --force to replace it",
         (folder_ / file.first).string());
  }
}

bool ModelFolder::Holds(Hash version) const {
  const auto files = written_.find(version);
  return files != written_.end() && files->second == present_;
}

std::set<fs::path> ModelFolder::FileNames() const {
  std::set<fs::path> names;
  for (const auto& [name, hash] : present_) names.emplace(name);
  return names;
}

}  // namespace tiepoint
