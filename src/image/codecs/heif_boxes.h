#pragma once

#include <cstdint>
#include <string_view>

namespace tiepoint {

// The part of a HEIF file's main image that is meant to be seen, in stored pixels.
struct HeifCrop {
  std::int64_t left = 0;
  std::int64_t top = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
  int orientation = 1;  // EXIF's code for the turns and mirrorings that the file asks for.
};

// Throws if the file is cut off, or its image has no size or one over the limit.
HeifCrop ReadHeifCrop(std::string_view file);

}  // namespace tiepoint
