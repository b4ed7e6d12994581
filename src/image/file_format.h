#pragma once

#include <cstdint>
#include <string_view>

namespace tiepoint {

struct FileFormat {
  enum class Kind : std::uint8_t {
    kHeic,
    kJpeg,
    kPng,
    kPnm,
    kTiff,
    kWebp,
    kRaw,
    kOtherImage,
    kVideo,
    kUnknown
  };

  Kind kind = Kind::kUnknown;
  std::string_view name;
};

// The first bytes are enough, except to tell some RAW files from the TIFF that they pose as.
FileFormat FormatOf(std::string_view file);

}  // namespace tiepoint
