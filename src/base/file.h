#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"
#include "base/hash.h"

namespace tiepoint {

constexpr std::uint64_t kMebibyte = 1 << 20;
constexpr std::uint64_t kGibibyte = 1 << 30;

// A file or a pipe that is read from its start. Every Error here holds the cause alone, because the
// caller knows what to call the file.
class InputFile {
 public:
  // Throws if the file declares more than `max_bytes`. A pipe is refused once it has given more.
  InputFile(const std::filesystem::path& path, std::uint64_t max_bytes);

  // Returns the declared size, which is 0 for a pipe.
  std::uint64_t size() const { return size_; }
  int descriptor() const { return file_.number(); }

  // Appends the next `count` bytes, or all that remain. Returns whether there were any.
  bool Append(std::string& bytes, std::size_t count);
  void AppendRest(std::string& bytes);

 private:
  void RequireWithinLimit(std::uint64_t bytes) const;

  FileDescriptor file_;
  std::uint64_t max_bytes_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

std::string ReadFile(const std::filesystem::path& path, std::uint64_t max_bytes = kGibibyte);

// Returns HashOf() the file's bytes, in little memory.
Hash HashOfFile(const std::filesystem::path& path, std::uint64_t max_bytes = UINT64_MAX);

// Gives `replacement` the mode and the group of `original`, if that is a file.
void CopyPermissions(const std::filesystem::path& original,
                     const std::filesystem::path& replacement);

// Tells whether `name` is relative and has no empty, "." or ".." part, so that it stays within a
// folder.
bool IsPathWithin(std::string_view name);

// Tells whether both paths exist and lead to one file or folder.
bool IsSameFile(const std::filesystem::path& a, const std::filesystem::path& b);

// Makes the path absolute, and resolves the links in all but its last part.
std::filesystem::path Anchored(const std::filesystem::path& path);

}  // namespace tiepoint
