#pragma once

#include <cstdint>
#include <filesystem>

namespace tiepoint {

enum class NameSuggests : std::uint8_t {
  kImage,    // Also in a format that Tiepoint cannot decode: a photo must be reported.
  kNoPhoto,  // Even if it holds an image.
  kAnything,
};

NameSuggests JudgeFileName(const std::filesystem::path& name);

// Tells whether the extension is that of a camera's RAW format.
bool IsRawName(const std::filesystem::path& name);

// A hidden file or folder, or a folder in which a system keeps thumbnails or deleted files.
bool IsHiddenName(const std::filesystem::path& name);

}  // namespace tiepoint
