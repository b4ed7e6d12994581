#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "base/file_descriptor.h"
#include "video/frame_files.h"
#include "video/frame_tags.h"
#include "video/video_frame.h"

namespace tiepoint {

// Returns whether the file is this frame, or its beginning, whatever tags Tiepoint gave it.
bool IsFileOfFrame(const FrameFile& file, const VideoFrame& frame);

// Writes the folder that holds a track's chosen frames. New frames are staged in hidden files until
// the whole clip has been read. The record, written last, marks the folder as complete, so the
// process may be killed at any moment.
class TrackFolder {
 public:
  // Lists the frames at `path`, which need not exist. `inputs` identifies the clip and the options
  // that choose its frames.
  TrackFolder(std::filesystem::path path, Hash inputs, FrameOverwritePolicy policy);
  ~TrackFolder();
  TrackFolder(const TrackFolder&) = delete;
  TrackFolder& operator=(const TrackFolder&) = delete;

  // Returns the stored record if it was written for these inputs and the frames that are now in the
  // folder.
  std::optional<TrackRecord> StoredRecordIfUpToDate() const;

  // Creates and locks the folder, or throws if another run has the lock. Nothing on disk changes
  // before this call.
  void BeginWriting();

  // Returns whether the folder has a file for this frame of the clip that must pass
  // RequireExistingFileMatches().
  bool MustCompareWithExistingFile(std::size_t number) const;
  // Throws unless the frame's existing file equals its encoding, or is a truncated copy of that.
  // Any thread may call it.
  void RequireExistingFileMatches(const VideoFrame& frame);
  // Stages the JPEG file of a chosen frame. Any thread may call it.
  void StageChosenFrame(const VideoFrame& frame) const;

  struct Outcome {
    TrackRecord record;
    // This has the tags of each chosen frame, by its number.
    std::map<std::size_t, FrameTags> tags = {};
    // Without this the record marks the folder as incomplete, so that the next run decodes again.
    bool ffmpeg_succeeded = true;
    // With this, new frames become spares until a limit on their number has been applied.
    bool adds_spares = false;
  };

  // Tags the chosen frames and moves them into place, and removes the existing ones that were not
  // chosen again. Throws before any change if the policy forbids that.
  void FinishWriting(Outcome outcome);

 private:
  // Returns a hash of the inputs, and the names and sizes of `frames`.
  Hash HashFramesWithInputs(const FrameFiles& frames) const;
  // Throws unless the policy allows the existing frame to be removed.
  void RequireFrameMayBeRemoved(std::size_t number, const Outcome& outcome) const;
  [[noreturn]] void FailToReplace(std::size_t number, std::string_view cause) const;
  // Adds the tags to a staged frame. Returns false if the folder already has those very bytes.
  bool TagStagedFrame(std::size_t number, const FrameTags& tags) const;

  std::filesystem::path path_;
  Hash inputs_;
  FrameOverwritePolicy overwrite_policy_;
  // The frames that were in the folder when this object was made.
  FrameFiles existing_frames_;
  // The open folder, on which BeginWriting() takes an exclusive flock().
  FileDescriptor lock_;
  bool is_writing_ = false;
  // This mutex guards the set below it.
  std::mutex mutex_;
  // The existing frames that have passed RequireExistingFileMatches().
  std::set<std::size_t> frames_reproduced_from_clip_;
};

}  // namespace tiepoint
