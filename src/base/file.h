#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tiepoint {

// Both throw an Error that holds the cause alone: the caller knows what to call the file.
std::string ReadFile(const std::filesystem::path& path);

// UTF-8 text, with or without a byte-order mark, and with any system's line ends.
std::vector<std::string> ReadLines(const std::filesystem::path& path);

}  // namespace tiepoint
