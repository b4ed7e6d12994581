#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/hash.h"

namespace tiepoint {

// Receives the content of an output file, as text or as raw bytes, and passes it to `write`.
class OutputFileWriter {
 public:
  explicit OutputFileWriter(std::function<void(std::string_view)> write)
      : write_(std::move(write)) {}

  template <class... Args>
  void Print(fmt::format_string<Args...> format, Args&&... args) {
    write_(fmt::format(format, std::forward<Args>(args)...));
  }

  // Writes the bytes of a contiguous range, as they are in memory.
  template <class Range>
  void Write(const Range& values) {
    const auto bytes = std::as_bytes(std::span(values));
    write_({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

 private:
  std::function<void(std::string_view)> write_;
};

// Writes a set of files into an output folder, either all of them or none. They are made in a
// hidden staging folder, and Commit() moves them into place. Other files in the output folder are
// left alone, except as ReplaceEarlierOutput() says. Every `name` is relative to the output folder.
class StagedOutput {
 public:
  // Creates the staging folder. Existing files are replaced only if `force` is true. The file
  // `database` is never replaced, and no link is made inside the folder `photos`.
  StagedOutput(const std::filesystem::path& folder, bool force, std::filesystem::path database,
               const std::filesystem::path& photos);
  ~StagedOutput();
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;

  // Returns the path that the file `name` will have after Commit().
  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return output_folder_ / name;
  }
  const std::filesystem::path& folder() const { return output_folder_; }

  // Makes Commit() list the new files in the folder's manifest and, with `force`, remove the
  // unchanged files of earlier outputs. `looks_like_output_file` tells whether the program that
  // reads the output would take a file for part of it; Commit() throws if such a stray file would
  // remain. Call this before any file is made.
  void ReplaceEarlierOutput(
      std::function<bool(const std::filesystem::path&)> looks_like_output_file);

  // Makes Commit() remove these files, whether or not new ones take their places.
  void ReplaceFiles(std::set<std::filesystem::path> names) {
    earlier_output_files_ = std::move(names);
  }

  // Returns the hash of each file that has been written, by its name.
  std::map<std::string, Hash> HashesOfStagedFiles() const;

  // Adds `name` to the output, and returns the path in the staging folder at which the caller must
  // create the file. Throws if Commit() could not move it into place.
  std::filesystem::path ReserveStagingPath(const std::filesystem::path& name);

  // Adds the file `name` to the output, with the content that `fill` writes.
  void Write(const std::filesystem::path& name, const std::function<void(OutputFileWriter&)>& fill);

  // Adds the file `name` to the output, with these bytes as its content.
  void WriteBytes(const std::filesystem::path& name, std::string_view bytes) {
    Write(name, [&](OutputFileWriter& file) { file.Write(bytes); });
  }

  // Throws unless a link to `photo`, or a copy of it, may take this name.
  void RequireValidPhotoPath(const std::filesystem::path& name,
                             const std::filesystem::path& photo) const;

  // Adds a symbolic link to `target` to the output, unless `name` leads to the target already.
  void Link(const std::filesystem::path& name, const std::filesystem::path& target);

  // Flushes the staged files to disk, and moves them into the output folder.
  void Commit();

  // Removes the staging folder. Any thread may call this; adding a file or committing then throws
  // Interrupted.
  void Abandon();

 private:
  // Throws if something exists at the path `file` that this output may not replace.
  void RequireReplaceable(const std::filesystem::path& file) const;
  // Tells whether Commit() will remove `name` as part of an earlier output.
  bool IsInEarlierOutput(const std::filesystem::path& name) const;
  void WriteManifest();
  // Throws if a file for which `looks_like_output_file_` is true would remain beside the output.
  void RequireNoStrayFiles() const;
  void RemoveEarlierOutput() const;

  std::filesystem::path output_folder_;
  bool may_overwrite_;
  std::filesystem::path protected_database_path_;
  // The photo folder's canonical path with a trailing slash, or empty if there is none.
  std::filesystem::path photo_folder_;
  std::filesystem::path staging_folder_;
  std::vector<std::filesystem::path> staged_names_;
  // The unchanged files of earlier outputs, which Commit() removes.
  std::set<std::filesystem::path> earlier_output_files_;
  // The names that Link() left alone, because they lead to its target already.
  std::set<std::filesystem::path> already_correct_links_;
  std::function<bool(const std::filesystem::path&)> looks_like_output_file_;
  // This mutex keeps Abandon() from removing the staging folder during ReserveStagingPath() or
  // Commit().
  std::mutex mutex_;
  bool abandoned_ = false;
};

}  // namespace tiepoint
