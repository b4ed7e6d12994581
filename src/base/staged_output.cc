#include "base/staged_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "base/fail.h"
#include "base/file.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

bool IsSameFile(const fs::path& a, const fs::path& b) {
  std::error_code missing;
  return fs::equivalent(a, b, missing);
}

}  // namespace

StagedOutput::StagedOutput(const fs::path& folder, bool force, fs::path database,
                           const fs::path& photos)
    : folder_((fs::weakly_canonical(folder) / "").parent_path()),
      force_(force),
      database_(std::move(database)),
      photos_(photos.empty() ? photos : fs::weakly_canonical(photos) / "") {
  if (fs::exists(folder_) && !fs::is_directory(folder_))
    Fail("{}: it is not a folder", folder.string());
  // On the same disk, so that moving is renaming.
  fs::path host = folder_;
  while (!fs::exists(host)) host = host.parent_path();
  std::string pattern = host / ".tiepoint-export-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) FailWithErrno(folder.string());
  staging_ = fs::path(pattern) / "out";  // Which gets the usual permissions, unlike its parent.
  fs::create_directory(staging_);
}

StagedOutput::~StagedOutput() { Abandon(); }

void StagedOutput::Abandon() {
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  std::error_code ignored;
  fs::remove_all(staging_.parent_path(), ignored);
}

void StagedOutput::RequireRoomFor(const fs::path& file) const {
  const fs::file_status status = fs::symlink_status(file);
  if (!fs::exists(status)) return;
  if (fs::is_directory(status)) Fail("{}: a folder is in the way", file.string());
  if (IsSameFile(file, database_)) Fail("{}: it is the database being read", file.string());
  if (!force_) Fail("{}: it exists already; give --force to replace it", file.string());
}

fs::path StagedOutput::Claim(const fs::path& name) {
  const std::lock_guard lock(mutex_);
  if (abandoned_) throw Interrupted();
  if (!IsPathWithin(name.native()))
    Fail("\"{}\" would lie outside {}", name.string(), folder_.string());
  for (fs::path parent = name.parent_path(); !parent.empty(); parent = parent.parent_path()) {
    for (const fs::path& root : {folder_, staging_}) {
      const fs::file_status status = fs::symlink_status(root / parent);
      if (fs::exists(status) && !fs::is_directory(status)) {
        Fail("{}: a folder is needed here, not a file or a link", (folder_ / parent).string());
      }
    }
  }
  const fs::path final = folder_ / name;
  RequireRoomFor(final);
  const fs::path staged = staging_ / name;
  if (fs::exists(fs::symlink_status(staged))) Fail("{}: two files need this name", final.string());
  fs::create_directories(staged.parent_path());
  names_.push_back(name);
  return staged;
}

void StagedOutput::Write(const fs::path& name, const std::function<void(Sink&)>& fill) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(Claim(name).c_str(), "wb"),
                                                       std::fclose);
  if (!file) FailWithErrno((folder_ / name).string());
  Sink sink([&](std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file.get()) != 1) {
      FailWithErrno((folder_ / name).string());
    }
  });
  fill(sink);
  if (std::fclose(file.release()) != 0) FailWithErrno((folder_ / name).string());
}

void StagedOutput::Link(const fs::path& name, const fs::path& target) {
  if (IsSameFile(folder_ / name, target)) return;
  if (!photos_.empty() && (folder_ / name).native().starts_with(photos_.native())) {
    Fail("{}: it lies in the photo folder, where a link would be taken for a new photo",
         (folder_ / name).string());
  }
  // It may be somebody's only copy of another photo.
  if (fs::is_regular_file(fs::symlink_status(folder_ / name))) {
    Fail("{}: a file is where a link to {} must go", (folder_ / name).string(), target.string());
  }
  fs::create_symlink(target, Claim(name));
}

void StagedOutput::Commit() {
  // Or a power cut could leave the new names on empty files.
  const int folder = open(staging_.c_str(), O_RDONLY | O_CLOEXEC);
  const bool synced = folder >= 0 && syncfs(folder) == 0;
  close(folder);
  const std::lock_guard lock(mutex_);
  if (abandoned_) throw Interrupted();
  if (!synced) FailWithErrno(folder_.string());
  if (!fs::exists(folder_)) {
    fs::create_directories(folder_.parent_path());
    return fs::rename(staging_, folder_);
  }
  // Another program may have written there meanwhile.
  for (const fs::path& name : names_) RequireRoomFor(folder_ / name);
  for (const fs::path& name : names_) fs::create_directories((folder_ / name).parent_path());
  for (const fs::path& name : names_) fs::rename(staging_ / name, folder_ / name);
}

}  // namespace tiepoint
