#include "video/clip.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/fail.h"
#include "image/file_format.h"
#include "image/photo_names.h"

namespace tiepoint {
namespace {

constexpr std::size_t kStartBytes = 1 << 20;

// Other images, such as GIF, may be animated.
bool IsPhoto(FileFormat::Kind kind) {
  using enum FileFormat::Kind;
  return kind != kVideo && kind != kOtherImage && kind != kUnknown;
}

// A packet is 188 bytes that begin with 'G'. Camcorders put a time of 4 bytes before each.
bool EndsWithinPacket(std::string_view start, std::size_t file_bytes) {
  constexpr std::size_t kPacketsToCheck = 8;
  for (const std::size_t time_bytes : {0, 4}) {
    const std::size_t packet_bytes = time_bytes + 188;
    std::size_t place = time_bytes;
    while (place < start.size() && start[place] == 'G') place += packet_bytes;
    if (place >= kPacketsToCheck * packet_bytes) return file_bytes % packet_bytes != 0;
  }
  return false;
}

}  // namespace

// Without O_NONBLOCK a named pipe would wait for a writer.
Clip::Clip(const std::filesystem::path& path)
    : name_(path), file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (!file_.is_open() || fstat(file_.number(), &status) != 0) FailWithErrno(name_);
  if (!S_ISREG(status.st_mode)) FailAsNoVideo("it is not a regular file");

  std::string start(kStartBytes, 0);
  const ssize_t count = pread(file_.number(), start.data(), start.size(), 0);
  if (count < 0) FailWithErrno(name_);
  if (count == 0) FailAsNoVideo("the file is empty");
  start.resize(count);

  // ffmpeg would take a JPEG's gain map for a second frame. Only its name tells Motion JPEG apart.
  const FileFormat::Kind kind = FormatOf(start).kind;
  if (IsPhoto(kind) && JudgeFileName(path) != NameSuggests::kNoPhoto) {
    FailAsNoVideo("it is a single photo");
  }
  starts_like_video_ = kind == FileFormat::Kind::kVideo;
  ends_within_packet_ = EndsWithinPacket(start, status.st_size);
  fingerprint_ = HashOf(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec, start);
}

void Clip::FailAsNoVideo(std::string_view cause) const {
  Fail("{}: {}; IMAGES must be a folder of photos or a video", name_, cause);
}

}  // namespace tiepoint
