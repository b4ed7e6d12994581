#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

// These throw an Error that holds the cause alone: the caller knows what to call the file.
std::string ReadFile(const std::filesystem::path& path);

// As UTF-8, from that or from UTF-16 with a byte-order mark, and with any system's line ends.
std::vector<std::string> SplitLines(std::string text);

inline std::vector<std::string> ReadLines(const std::filesystem::path& path) {
  return SplitLines(ReadFile(path));
}

// Whether `name` is relative and has no empty, "." or ".." part, so that it stays within a folder.
bool IsPathWithin(std::string_view name);

}  // namespace tiepoint
