#pragma once

#include <cstdint>
#include <string_view>

namespace tiepoint {

// A file's format, as its content shows it.
struct FileFormat {
  // The first six kinds are those that Tiepoint decodes.
  enum class Kind : std::uint8_t {
    // The container of HEIC and of AVIF.
    kHeif,
    kJpeg,
    kPng,
    kPnm,
    kTiff,
    kWebp,
    // A camera's RAW format, which must be developed first.
    kRaw,
    // An image format that Tiepoint recognises but does not decode, such as GIF.
    kOtherImage,
    kVideo,
    kUnknown
  };

  Kind kind = Kind::kUnknown;
  // The format's name for messages, such as "Canon CR2". It is empty for an unknown format.
  std::string_view name;
};

inline constexpr std::string_view kAvifFormatName = "AVIF";

// Identifies a file by its bytes. The first few are enough, except to tell some RAW files from the
// TIFF files whose container they share.
FileFormat FormatOf(std::string_view file);

}  // namespace tiepoint
