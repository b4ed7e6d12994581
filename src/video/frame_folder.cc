#include "video/frame_folder.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <fstream>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "video/frame_jpeg.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecordName = ".tiepoint-frames";
constexpr std::string_view kUnfinishedPrefix = ".tiepoint-unfinished-";
constexpr std::string_view kFramePrefix = "frame_";
constexpr std::string_view kComment = "Tiepoint video frame";

std::string FrameName(std::size_t number) {
  return fmt::format("{}{:06}.jpg", kFramePrefix, number);
}

bool IsFrameName(std::string_view name) {
  if (!name.starts_with(kFramePrefix)) return false;
  const std::string_view rest = name.substr(kFramePrefix.size());
  const auto number = ParseNumber<std::size_t>(rest.substr(0, rest.find('.')));
  return number && name == FrameName(*number);
}

bool IsOurFrame(const fs::path& folder, const PhotoFile& photo) {
  if (!IsFrameName(photo.name)) return false;
  if (photo.size_bytes == 0) return true;  // As a power cut leaves it.
  std::ifstream file(folder / photo.name, std::ios::binary);
  if (!file) FailWithErrno((folder / photo.name).string());
  std::string start(64, 0);
  file.read(start.data(), start.size());
  return start.find(kComment) != std::string::npos;
}

bool Holds(const fs::path& path, std::string_view bytes) {
  try {
    return ReadFile(path) == bytes;
  } catch (const Error&) {
    return false;
  }
}

// The file appears whole or not at all.
void Replace(const fs::path& path, std::string_view bytes) {
  const fs::path unfinished =
      path.parent_path() / (std::string(kUnfinishedPrefix) + path.stem().string());
  std::FILE* file = std::fopen(unfinished.c_str(), "wbe");
  if (file == nullptr) FailWithErrno(path.string());
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size();
  if (std::fclose(file) == 0 && written && std::rename(unfinished.c_str(), path.c_str()) == 0) {
    return;
  }
  const int error = errno;
  unlink(unfinished.c_str());
  FailWithErrno(path.string(), error);
}

void Remove(const fs::path& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) FailWithErrno(path.string());
}

}  // namespace

FrameFolder::FrameFolder(fs::path path, Hash source) : path_(std::move(path)), source_(source) {
  std::error_code reported_on_writing;
  if (fs::exists(path_, reported_on_writing)) found_ = ListFrames();
}

std::optional<FrameRecord> FrameFolder::RecordIfUpToDate() const {
  std::ifstream file(path_ / kRecordName);
  Hash hash = 0;
  FrameRecord record{.chosen = found_.size(), .damage = {}};
  file >> hash >> record.in_clip;
  std::getline(file.ignore(), record.damage);
  if (!file.good() || hash != HashWithSource(found_)) return std::nullopt;
  return record;
}

void FrameFolder::BeginWriting() try {
  fs::create_directories(path_);
  lock_ = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  // Other failures mean a file system without locks.
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    Fail("{}: another run is writing frames there", path_.string());
  }
  Remove(path_ / kRecordName);
  for (const fs::path& file : fs::directory_iterator(path_)) {
    if (file.filename().string().starts_with(kUnfinishedPrefix)) Remove(file);
  }
} catch (const fs::filesystem_error& error) {
  FailWithErrno(path_.string(), error.code().value());
}

void FrameFolder::Write(const VideoFrame& frame) {
  const std::string name = FrameName(frame.number);
  const std::string bytes = EncodeJpeg(frame, kComment);
  if (!Holds(path_ / name, bytes)) Replace(path_ / name, bytes);
  const std::lock_guard lock(mutex_);
  written_.insert(name);
}

FrameRecord FrameFolder::FinishWriting(std::size_t in_clip, const std::string& damage,
                                       bool certain) {
  std::vector<PhotoFile> kept;
  for (const PhotoFile& frame : ListFrames()) {
    if (written_.contains(frame.name)) {
      kept.push_back(frame);
    } else if (certain) {
      Remove(path_ / frame.name);
      removed_.insert(frame.name);
    } else {
      Fail(
          "{}: ffmpeg gave up after {} frames ({}), so earlier frames such as {} are kept; try "
          "again, or delete this folder to go on without them",
          path_.string(), in_clip, damage, frame.name);
    }
  }
  if (kept.size() < written_.size()) {
    Fail("{}: frames were removed while it was being written", path_.string());
  }
  if (certain)
    Replace(path_ / kRecordName, fmt::format("{} {}\n{}\n", HashWithSource(kept), in_clip, damage));
  return {.in_clip = in_clip, .chosen = kept.size(), .damage = damage};
}

std::vector<PhotoFile> FrameFolder::ListFrames() const {
  PhotoFolder scan = ScanPhotoFolder(path_);
  if (!scan.unreadable.empty()) {
    Fail("{}: {}", (path_ / scan.unreadable[0].name).string(), scan.unreadable[0].cause);
  }
  for (const PhotoFile& photo : scan.photos) {
    if (IsOurFrame(path_, photo)) continue;
    Fail("{}: it holds {}, which is not a frame that Tiepoint wrote; name another with --frames",
         path_.string(), photo.name);
  }
  return std::move(scan.photos);
}

Hash FrameFolder::HashWithSource(const std::vector<PhotoFile>& frames) const {
  Hash hash = source_;
  for (const PhotoFile& frame : frames) hash = HashOf(hash, frame.name, frame.size_bytes);
  return hash;
}

}  // namespace tiepoint
