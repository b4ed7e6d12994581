#include "video/track_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <vector>

#include "base/fail.h"
#include "base/file.h"
#include "video/frame_jpeg.h"

namespace tiepoint {
namespace {

namespace fs = std::filesystem;

// A frame's tags take far fewer bytes than this.
constexpr std::size_t kMaxFrameTagBytes = 1 << 17;

// Returns a file's bytes, or nothing if it cannot be read or is longer than `max_bytes`.
std::optional<std::string> TryToReadFile(const fs::path& path, std::size_t max_bytes) {
  try {
    return ReadFile(path, max_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

// A truncated file holds nothing that the whole one lacks, so it counts as the frame.
bool IsFileOfFrame(const FrameFile& file, const VideoFrame& frame) {
  const std::string bytes = EncodeFrame(frame);
  std::optional<std::string> existing = TryToReadFile(file.path, bytes.size() + kMaxFrameTagBytes);
  return existing && bytes.starts_with(WithoutFrameTags(std::move(*existing)));
}

TrackFolder::TrackFolder(fs::path path, Hash inputs, FrameOverwritePolicy policy)
    : path_(std::move(path)),
      inputs_(inputs),
      overwrite_policy_(policy),
      existing_frames_(ListFrameFiles(path_)) {}

TrackFolder::~TrackFolder() {
  if (is_writing_) RemoveStagedFiles(path_);
}

std::optional<TrackRecord> TrackFolder::StoredRecordIfUpToDate() const {
  std::optional<TrackRecord> record = ReadTrackRecord(path_);
  if (record && record->inputs_and_frames != HashFramesWithInputs(existing_frames_)) record.reset();
  return record;
}

void TrackFolder::BeginWriting() try {
  fs::create_directories(path_);
  lock_ = FileDescriptor(open(path_.c_str(), O_RDONLY | O_CLOEXEC));
  // Any failure but EWOULDBLOCK means a file system without locks, and is ignored.
  if (flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    Fail("{}: another run is writing frames there", path_.string());
  }
  is_writing_ = true;
  RemoveStagedFiles(path_);
} catch (const fs::filesystem_error& error) {
  FailWithErrno(path_.string(), error.code().value());
}

bool TrackFolder::MustCompareWithExistingFile(std::size_t number) const {
  const auto existing = existing_frames_.find(number);
  return overwrite_policy_ != FrameOverwritePolicy::kReplaceAny &&
         existing != existing_frames_.end() && existing->second.size_bytes > 0;
}

void TrackFolder::RequireExistingFileMatches(const VideoFrame& frame) {
  if (!IsFileOfFrame(existing_frames_.at(frame.number), frame))
    FailToReplace(frame.number, "it is a frame of another clip, or has been changed");
  const std::lock_guard lock(mutex_);
  frames_reproduced_from_clip_.insert(frame.number);
}

void TrackFolder::StageChosenFrame(const VideoFrame& frame) const {
  WriteStagedFile(FramePath(path_, frame.number), EncodeFrame(frame));
}

void TrackFolder::FailToReplace(std::size_t number, std::string_view cause) const {
  Fail(
      "{}: {}, so nothing was changed there; give `run` that folder to use its frames as they are, "
      "give the clip another name or other --frames, or give --force to replace them",
      existing_frames_.at(number).path.string(), cause);
}

void TrackFolder::RequireFrameMayBeRemoved(std::size_t number, const Outcome& outcome) const {
  if (!MustCompareWithExistingFile(number)) return;
  const std::string& damage_report = outcome.record.damage_report;
  if (!outcome.ffmpeg_succeeded || !damage_report.empty()) {
    FailToReplace(number, fmt::format("it would go, but the clip could not be read whole ({})",
                                      damage_report));
  }
  if (!frames_reproduced_from_clip_.contains(number))
    FailToReplace(number, "this clip has no such frame");
  if (overwrite_policy_ == FrameOverwritePolicy::kNeverRemoveFrames)
    FailToReplace(number, "it would go, but is another database's");
}

bool TrackFolder::TagStagedFrame(std::size_t number, const FrameTags& tags) const {
  const fs::path path = FramePath(path_, number);
  const std::string untagged =
      WithErrorSubject(path.string(), [&] { return ReadFile(StagedPathOf(path)); });
  const std::string tagged = WithFrameTags(untagged, tags);
  const auto existing = existing_frames_.find(number);
  if (existing != existing_frames_.end() &&
      TryToReadFile(existing->second.path, tagged.size()) == tagged) {
    return false;
  }
  if (tagged.size() != untagged.size()) WriteStagedFile(path, tagged);
  return true;
}

void TrackFolder::FinishWriting(Outcome outcome) {
  for (const auto& [number, file] : existing_frames_) {
    if (!outcome.tags.contains(number)) RequireFrameMayBeRemoved(number, outcome);
  }
  std::vector<std::size_t> changed;
  for (const auto& [number, tags] : outcome.tags) {
    if (TagStagedFrame(number, tags)) changed.push_back(number);
  }
  outcome.record.inputs_and_frames = 0;
  WriteTrackRecord(path_, outcome.record);
  for (const std::size_t number : changed) {
    const auto existing = existing_frames_.find(number);
    const bool is_spare =
        existing != existing_frames_.end() ? existing->second.is_spare : outcome.adds_spares;
    const fs::path path = FramePath(path_, number);
    MoveInto(StagedPathOf(path), is_spare ? SpareFramePath(path_, number) : path);
  }
  for (const auto& [number, file] : existing_frames_) {
    if (!outcome.tags.contains(number) && unlink(file.path.c_str()) != 0 && errno != ENOENT)
      FailWithErrno(file.path.string());
  }
  const FrameFiles kept = ListFrameFiles(path_);
  if (kept.size() != outcome.tags.size())
    Fail("{}: frames were removed or added while it was being written", path_.string());
  if (!outcome.ffmpeg_succeeded) return;
  outcome.record.inputs_and_frames = HashFramesWithInputs(kept);
  WriteTrackRecord(path_, outcome.record);
}

Hash TrackFolder::HashFramesWithInputs(const FrameFiles& frames) const {
  Hash hash = inputs_;
  for (const auto& [number, file] : frames)
    hash = HashOf(hash, FramePath({}, number).native(), file.size_bytes);
  return hash;
}

}  // namespace tiepoint
