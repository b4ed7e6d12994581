#include "video/clip.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fail.h"
#include "image/codecs/bytes.h"
#include "image/file_format.h"
#include "image/photo_names.h"

namespace tiepoint {
namespace {

// The number of bytes at the start of a clip that are read to identify it.
constexpr std::size_t kClipBytesHashedForFingerprint = 1 << 20;

// Returns whether files of this kind hold a still photo. kOtherImage does not count, since it
// includes formats that may be animated, such as GIF.
bool IsStillImageFormat(FileFormat::Kind kind) {
  using enum FileFormat::Kind;
  return kind != kVideo && kind != kOtherImage && kind != kUnknown;
}

// Returns whether a file is an MPEG transport stream that ends in the middle of a packet. A packet
// is 188 bytes that begin with 'G'. Camcorders put a timestamp of 4 bytes before each.
bool IsMpegTsCutMidPacket(std::string_view start, std::size_t file_bytes) {
  constexpr std::size_t kPacketsToCheck = 8;
  for (const std::size_t timestamp_bytes : {0, 4}) {
    const std::size_t packet_bytes = timestamp_bytes + 188;
    std::size_t offset = timestamp_bytes;
    while (offset < start.size() && start[offset] == 'G') offset += packet_bytes;
    if (offset >= kPacketsToCheck * packet_bytes) return file_bytes % packet_bytes != 0;
  }
  return false;
}

}  // namespace

// The file is opened with O_NONBLOCK, because opening a named pipe would otherwise wait for a
// writer.
Clip::Clip(const std::filesystem::path& path)
    : name_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) FailToRead();
  if (!S_ISREG(status.st_mode)) FailAsNoVideo("it is not a regular file");

  size_bytes_ = status.st_size;
  const std::string start = ReadAt(0, kClipBytesHashedForFingerprint);
  if (start.empty()) FailAsNoVideo("the file is empty");

  // Photos are refused here, because ffmpeg would take a JPEG's gain map for a second frame. A
  // Motion JPEG clip starts as a JPEG does, so only its extension tells it apart.
  const FileFormat::Kind kind = FormatOf(start).kind;
  if (IsStillImageFormat(kind) && ClassifyFileName(path) != PhotoStatusByExtension::kNotAPhoto) {
    FailAsNoVideo("it is a single photo");
  }
  has_video_signature_ = kind == FileFormat::Kind::kVideo;
  is_cut_mid_packet_ = IsMpegTsCutMidPacket(start, status.st_size);
  fingerprint_ = HashOf(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, start);
  content_id_ = HashOf(size_bytes_, start, ReadAt(size_bytes_ - start.size(), start.size()));
}

// The file is a list of boxes, each of which starts with its size and type. The box "moov" holds
// more of them, and "mvhd" among those has the duration (ISO/IEC 14496-12, section 8.2.2).
std::optional<double> Clip::MovieDurationSeconds() const {
  constexpr int kMaxBoxesRead = 64;
  std::uint64_t offset = 0;
  for (int i = 0; i < kMaxBoxesRead; ++i) {
    const std::string box = ReadAt(offset, 40);
    const std::string_view type = ClampedSubstring(box, 4, 4);
    if (type == "mvhd") {
      const bool has_long_times = UnsignedIntegerAt(box, 8, 1) == 1;
      const double ticks_per_second = UnsignedIntegerAt(box, has_long_times ? 28 : 20, 4);
      const double ticks =
          has_long_times ? UnsignedIntegerAt(box, 32, 8) : UnsignedIntegerAt(box, 24, 4);
      return ticks > 0 && ticks_per_second > 0 ? std::optional(ticks / ticks_per_second)
                                               : std::nullopt;
    }
    std::uint64_t size = UnsignedIntegerAt(box, 0, 4);
    if (size == 1) size = UnsignedIntegerAt(box, 8, 8);
    if (size < 8 || size > size_bytes_ - offset) break;
    offset += type == "moov" ? 8 : size;
  }
  return std::nullopt;
}

std::string Clip::ReadAt(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, 0);
  const ssize_t read = pread(file_.number(), bytes.data(), count, static_cast<off_t>(offset));
  if (read < 0) FailToRead();
  bytes.resize(read);
  return bytes;
}

void Clip::FailToRead() const {
  Fail<UnreadableClip>("{}: {}", name_, std::generic_category().message(errno));
}

void Clip::FailAsNoVideo(std::string_view cause) const {
  Fail<UnreadableClip>("{}: {}; IMAGES must be a folder of photos or a video", name_, cause);
}

}  // namespace tiepoint
