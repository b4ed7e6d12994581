#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

// Both throw an Error that holds the cause alone: the caller knows what to call the file.
std::string ReadFile(const std::filesystem::path& path);

// UTF-8 text, with or without a byte-order mark, and with any system's line ends.
std::vector<std::string> ReadLines(const std::filesystem::path& path);

// Whether `name` is relative and has no empty, "." or ".." part, so that it stays within a folder.
bool IsPathWithin(std::string_view name);

}  // namespace tiepoint
