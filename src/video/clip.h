#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"
#include "base/hash.h"

namespace tiepoint {

// An open file that may be a video.
class Clip {
 public:
  // Throws if it cannot be read, or plainly is no video.
  explicit Clip(const std::filesystem::path& path);

  const std::string& name() const { return name_; }
  const FileDescriptor& file() const { return file_; }
  // Of the size, the time of the last change and the first bytes: a clip may take minutes to read.
  Hash fingerprint() const { return fingerprint_; }
  bool starts_like_video() const { return starts_like_video_; }
  // Of an MPEG transport stream, whose broken end ffmpeg drops without a word.
  bool ends_within_packet() const { return ends_within_packet_; }

  [[noreturn]] void FailAsNoVideo(std::string_view cause) const;

 private:
  std::string name_;
  FileDescriptor file_;
  Hash fingerprint_ = 0;
  bool starts_like_video_ = false;
  bool ends_within_packet_ = false;
};

}  // namespace tiepoint
