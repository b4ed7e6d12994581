#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <functional>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <vector>

namespace tiepoint {

// A file's content on its way to disk.
class Sink {
 public:
  explicit Sink(std::function<void(std::string_view)> write) : write_(std::move(write)) {}

  template <class... Args>
  void Print(fmt::format_string<Args...> format, Args&&... args) {
    write_(fmt::format(format, std::forward<Args>(args)...));
  }

  template <class Range>
  void Write(const Range& values) {
    const auto bytes = std::as_bytes(std::span(values));
    write_({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

 private:
  std::function<void(std::string_view)> write_;
};

// A folder that is written whole or not at all. Files are made in a hidden one, and move into place
// when all are done. Nothing else in the folder is touched, except as
// ReplaceEarlierOutput() says. Names are relative to it.
class StagedOutput {
 public:
  // `database` is never replaced, and no link is made among the `photos`.
  StagedOutput(const std::filesystem::path& folder, bool force, std::filesystem::path database,
               const std::filesystem::path& photos);
  ~StagedOutput();
  StagedOutput(const StagedOutput&) = delete;
  StagedOutput& operator=(const StagedOutput&) = delete;

  // Where a file will be in the end.
  std::filesystem::path operator/(const std::filesystem::path& name) const {
    return folder_ / name;
  }
  const std::filesystem::path& folder() const { return folder_; }

  // Has Commit() list the new files in the hidden file `.tiepoint-files` and, with `force`, remove
  // what earlier such outputs left and nobody has changed since. Commit() throws if another file
  // would stay for which `would_mislead` is true. Call this before any file is made.
  void ReplaceEarlierOutput(std::function<bool(const std::filesystem::path&)> would_mislead);

  // Where to make a file now. Throws if it could not be moved into place.
  std::filesystem::path Claim(const std::filesystem::path& name);

  void Write(const std::filesystem::path& name, const std::function<void(Sink&)>& fill);

  // Throws unless a link to `photo`, or a copy of it, may take this name.
  void RequireFitForPhoto(const std::filesystem::path& name,
                          const std::filesystem::path& photo) const;

  // Does nothing if `name` leads to the target already.
  void Link(const std::filesystem::path& name, const std::filesystem::path& target);

  void Commit();

  // From any thread. Later calls throw Interrupted.
  void Abandon();

 private:
  void RequireRoomFor(const std::filesystem::path& file) const;
  bool IsEarlier(const std::filesystem::path& name) const;
  void WriteManifest();
  void RequireNothingMisleading() const;
  void RemoveEarlierOutput() const;

  std::filesystem::path folder_;
  bool force_;
  std::filesystem::path database_;
  std::filesystem::path photos_;  // Empty, or canonical and with a last slash.
  std::filesystem::path staging_;
  std::vector<std::filesystem::path> names_;
  std::set<std::filesystem::path> earlier_;
  std::set<std::filesystem::path> found_in_place_;  // These lead to a link's target already.
  std::function<bool(const std::filesystem::path&)> would_mislead_;
  std::mutex mutex_;  // Against Abandon().
  bool abandoned_ = false;
};

}  // namespace tiepoint
