#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "base/hash.h"
#include "image/photo_folder.h"
#include "video/video.h"
#include "video/video_frame.h"

namespace tiepoint {

struct FrameRecord {
  std::size_t in_clip = 0;
  std::size_t chosen = 0;
  std::string damage;  // On one line. Empty for a sound clip.
};

// The folder for a clip's frames. New frames wait in hidden files until the whole clip has been
// read, and a hidden record, written last, vouches for the whole. So any moment is safe for a kill.
class FrameFolder {
 public:
  // `source` stands for the clip and the options. Throws if the folder holds other photos.
  FrameFolder(std::filesystem::path path, Hash source, FrameRights rights);
  ~FrameFolder();
  FrameFolder(const FrameFolder&) = delete;
  FrameFolder& operator=(const FrameFolder&) = delete;

  std::optional<FrameRecord> RecordIfUpToDate() const;

  // Nothing is changed before this.
  void BeginWriting();

  // Tells whether the folder has a file for this frame that Compare() must see.
  bool MustCompare(std::size_t number) const;
  // Throws unless that file is just what the frame gives, or the start of that. Any thread may call
  // it.
  void Compare(const VideoFrame& frame);
  // Takes a chosen frame. Any thread may call it.
  void Write(const VideoFrame& frame);

  // Moves the new frames into place, and removes the earlier ones that were not chosen again. If
  // the new ones are not `certain`, the next run decodes the clip again.
  FrameRecord FinishWriting(std::size_t in_clip, const std::string& damage, bool certain);

 private:
  std::vector<PhotoFile> ListFrames() const;
  Hash HashWithSource(const std::vector<PhotoFile>& frames) const;
  void RequireRemovable(const std::string& name, const std::string& damage, bool certain) const;
  [[noreturn]] void FailToReplace(const std::string& name, std::string_view cause) const;
  void RemoveUnfinished() const;

  std::filesystem::path path_;
  Hash source_;
  FrameRights rights_;
  std::vector<PhotoFile> found_;
  std::set<std::string> earlier_;  // These are the names in `found_` whose files are not empty.
  FileDescriptor lock_;
  bool is_writing_ = false;
  std::mutex mutex_;
  std::set<std::string> reproduced_;
  std::set<std::string> chosen_;
  std::set<std::string> unfinished_;
};

}  // namespace tiepoint
