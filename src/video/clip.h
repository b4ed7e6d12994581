#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "base/file_descriptor.h"
#include "base/hash.h"
#include "tiepoint/error.h"

namespace tiepoint {

// The error for a file that gives no frames, by its own fault or for lack of a suitable ffmpeg. A
// folder's other files can be used all the same.
class UnreadableClip : public Error {
  using Error::Error;
};

// An open file that may be a video, with what its first bytes reveal.
class Clip {
 public:
  // Opens the file. Throws if it cannot be read, or is empty, a photo or no regular file.
  explicit Clip(const std::filesystem::path& path);

  // Returns the path as the user gave it, for messages.
  const std::string& name() const { return name_; }
  const FileDescriptor& file() const { return file_; }
  // Returns a hash of the file's size, modification time and first mebibyte, which identifies the
  // clip between runs. Hashing all of it could take minutes.
  Hash fingerprint() const { return fingerprint_; }
  // Returns a hash of the file's size and its first and last mebibyte, which a copy shares.
  Hash content_id() const { return content_id_; }
  // Returns the length that an MP4 or QuickTime file declares. It needs no ffmpeg.
  std::optional<double> MovieDurationSeconds() const;
  // Returns whether the file starts with the signature of a known video container.
  bool has_video_signature() const { return has_video_signature_; }
  // Returns whether the file is an MPEG transport stream whose last packet is incomplete. ffmpeg
  // drops such a packet without reporting it.
  bool is_cut_mid_packet() const { return is_cut_mid_packet_; }

  // Throws an UnreadableClip that names the file and the `cause`, and says what the input must be.
  [[noreturn]] void FailAsNoVideo(std::string_view cause) const;

 private:
  // Returns the `count` bytes at `offset`, or as many as there are.
  std::string ReadAt(std::uint64_t offset, std::size_t count) const;
  [[noreturn]] void FailToRead() const;

  std::string name_;
  FileDescriptor file_;
  std::uint64_t size_bytes_ = 0;
  Hash fingerprint_ = 0;
  Hash content_id_ = 0;
  bool has_video_signature_ = false;
  bool is_cut_mid_packet_ = false;
};

}  // namespace tiepoint
