#include "base/staged_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/fail.h"
#include "base/file.h"
#include "base/frames_source.h"
#include "base/manifest.h"

namespace tiepoint {

namespace fs = std::filesystem;

StagedOutput::StagedOutput(const fs::path& folder, bool force, fs::path database,
                           const fs::path& photos)
    : output_folder_((fs::weakly_canonical(fs::absolute(folder)) / "").parent_path()),
      may_overwrite_(force),
      protected_database_path_(std::move(database)),
      photo_folder_(photos.empty() ? photos : fs::weakly_canonical(photos) / "") {
  if (fs::exists(fs::symlink_status(output_folder_)) && !fs::is_directory(output_folder_))
    Fail("{}: it is not a folder", folder.string());
  // Stage in the output folder or its nearest existing parent. That is on the same file system, so
  // a rename can move the files.
  fs::path existing_folder = output_folder_;
  while (!fs::exists(existing_folder)) existing_folder = existing_folder.parent_path();
  std::string pattern = existing_folder / ".tiepoint-export-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) FailWithErrno(folder.string());
  // mkdtemp() makes a private folder. A subfolder of it gets the usual permissions.
  staging_folder_ = fs::path(pattern) / "out";
  fs::create_directory(staging_folder_);
}

StagedOutput::~StagedOutput() { Abandon(); }

void StagedOutput::Abandon() {
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  std::error_code ignored;
  fs::remove_all(staging_folder_.parent_path(), ignored);
}

void StagedOutput::ReplaceEarlierOutput(
    std::function<bool(const fs::path&)> looks_like_output_file) {
  if (may_overwrite_) earlier_output_files_ = UnchangedFilesInManifest(output_folder_);
  std::erase_if(earlier_output_files_, [&](const fs::path& name) {
    return IsSameFile(output_folder_ / name, protected_database_path_);
  });
  looks_like_output_file_ = std::move(looks_like_output_file);
}

void StagedOutput::RequireReplaceable(const fs::path& file) const {
  if (IsSameFile(file, protected_database_path_))
    Fail("{}: it is the database being read", file.string());
  if (file == output_folder_ / kOutputManifestFileName ||
      IsInEarlierOutput(file.lexically_relative(output_folder_)))
    return;
  const fs::file_status status = fs::symlink_status(file);
  if (!fs::exists(status)) return;
  const auto is_earlier = [&](const fs::directory_entry& entry) {
    return fs::is_directory(entry.symlink_status()) ||
           earlier_output_files_.contains(entry.path().lexically_relative(output_folder_));
  };
  if (fs::is_directory(status) && !fs::is_empty(file) &&
      std::ranges::all_of(fs::recursive_directory_iterator(file), is_earlier)) {
    return;
  }
  if (fs::is_directory(status)) Fail("{}: a folder is in the way", file.string());
  if (!may_overwrite_) Fail("{}: it exists already; give --force to replace it", file.string());
}

fs::path StagedOutput::ReserveStagingPath(const fs::path& name) {
  const std::lock_guard lock(mutex_);
  if (abandoned_) throw Interrupted();
  if (!IsSafeRelativePath(name.native()))
    Fail("\"{}\" would lie outside {}", name.string(), output_folder_.string());
  for (fs::path parent = name.parent_path(); !parent.empty(); parent = parent.parent_path()) {
    if (earlier_output_files_.contains(parent)) continue;
    for (const fs::path& root : {output_folder_, staging_folder_}) {
      const fs::file_status status = fs::symlink_status(root / parent);
      if (fs::exists(status) && !fs::is_directory(status)) {
        Fail("{}: a folder is needed here, not a file or a link",
             (output_folder_ / parent).string());
      }
    }
  }
  const fs::path final = output_folder_ / name;
  RequireReplaceable(final);
  const fs::path staged = staging_folder_ / name;
  if (fs::exists(fs::symlink_status(staged))) Fail("{}: two files need this name", final.string());
  fs::create_directories(staged.parent_path());
  staged_names_.push_back(name);
  return staged;
}

void StagedOutput::Write(const fs::path& name, const std::function<void(OutputFileWriter&)>& fill) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(
      std::fopen(ReserveStagingPath(name).c_str(), "wb"), std::fclose);
  if (!file) FailWithErrno((output_folder_ / name).string());
  OutputFileWriter sink([&](std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1) {
      FailWithErrno((output_folder_ / name).string());
    }
  });
  fill(sink);
  if (std::fclose(file.release()) != 0) FailWithErrno((output_folder_ / name).string());
}

std::map<std::string, Hash> StagedOutput::HashesOfStagedFiles() const {
  std::map<std::string, Hash> hashes;
  for (const fs::path& name : staged_names_) {
    hashes[name] = WithErrorSubject((output_folder_ / name).string(),
                                    [&] { return HashOfFile(staging_folder_ / name); });
  }
  return hashes;
}

// The first part of `name` is checked too: it may be an earlier link to the photo folder, and every
// path through that link disappears with it.
bool StagedOutput::IsInEarlierOutput(const fs::path& name) const {
  return earlier_output_files_.contains(name) || earlier_output_files_.contains(*name.begin());
}

void StagedOutput::RequireValidPhotoPath(const fs::path& name, const fs::path& photo) const {
  const auto lies_in = [&](const fs::path& folder) {
    return !folder.empty() && (output_folder_ / name).native().starts_with((folder / "").native());
  };
  if (!photo_folder_.empty() &&
      (lies_in(photo_folder_) || lies_in(SourceFolderOfFrames(photo_folder_)))) {
    Fail("{}: it lies in the photo folder, where it would be taken for a new photo",
         (output_folder_ / name).string());
  }
  // A regular file with this name may be the only copy of another photo, so even `force` spares it.
  if (!IsInEarlierOutput(name) && fs::is_regular_file(fs::symlink_status(output_folder_ / name))) {
    Fail("{}: a file is where a link to {}, or its copy, must go", (output_folder_ / name).string(),
         photo.string());
  }
}

void StagedOutput::Link(const fs::path& name, const fs::path& target) {
  if (!IsInEarlierOutput(name) && IsSameFile(output_folder_ / name, target)) {
    already_correct_links_.insert(name);
    return;
  }
  RequireValidPhotoPath(name, target);
  fs::create_symlink(target, ReserveStagingPath(name));
}

void StagedOutput::WriteManifest() {
  const std::vector<fs::path> names = staged_names_;
  Write(kOutputManifestFileName, [&](OutputFileWriter& file) {
    if (!may_overwrite_) file.Write(ReadManifest(output_folder_));
    for (const fs::path& name : names) file.Write(ManifestEntry(staging_folder_, name));
  });
}

void StagedOutput::RequireNoStrayFiles() const {
  const std::set<fs::path> written(staged_names_.begin(), staged_names_.end());
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
           output_folder_, fs::directory_options::skip_permission_denied)) {
    const fs::path name = entry.path().lexically_relative(output_folder_);
    if (entry.is_directory() || !looks_like_output_file_(name) || written.contains(name) ||
        earlier_output_files_.contains(name) || already_correct_links_.contains(name)) {
      continue;
    }
    Fail(
        "{}: the tool would read it with this export, of which it is no part; remove it, or "
        "export to a new folder",
        entry.path().string());
  }
}

void StagedOutput::RemoveEarlierOutput() const {
  for (const fs::path& name : earlier_output_files_) {
    fs::remove(output_folder_ / name);
    std::error_code not_empty;
    for (fs::path parent = name.parent_path();
         !parent.empty() && fs::remove(output_folder_ / parent, not_empty);) {
      parent = parent.parent_path();
    }
  }
}

void StagedOutput::Commit() {
  if (looks_like_output_file_) WriteManifest();
  // Flush before renaming, or a power cut could leave empty files under the final names.
  const int folder = open(staging_folder_.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = folder >= 0 && syncfs(folder) == 0;
  close(folder);
  const std::lock_guard lock(mutex_);
  if (abandoned_) throw Interrupted();
  if (!synced) FailWithErrno(output_folder_.string());
  if (!fs::exists(output_folder_)) {
    fs::create_directories(output_folder_.parent_path());
    fs::rename(staging_folder_, output_folder_);
    return;
  }
  // Check the names again, since another program may have written to the folder after
  // ReserveStagingPath().
  for (const fs::path& name : staged_names_) RequireReplaceable(output_folder_ / name);
  if (looks_like_output_file_) RequireNoStrayFiles();
  for (const fs::path& name : staged_names_) {
    if (!fs::is_symlink(staging_folder_ / name))
      CopyPermissions(output_folder_ / name, staging_folder_ / name);
  }
  RemoveEarlierOutput();
  for (const fs::path& name : staged_names_)
    fs::create_directories((output_folder_ / name).parent_path());
  for (const fs::path& name : staged_names_)
    fs::rename(staging_folder_ / name, output_folder_ / name);
}

}  // namespace tiepoint
