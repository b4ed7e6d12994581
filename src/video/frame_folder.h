#pragma once

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/hash.h"
#include "image/photo_folder.h"
#include "video/file_descriptor.h"
#include "video/video_frame.h"

namespace tiepoint {

struct FrameRecord {
  std::size_t in_clip = 0;
  std::size_t chosen = 0;
  std::string damage;  // On one line. Empty for a sound clip.
};

// The folder for a clip's frames. A frame is known as ours by its name and a comment within it, and
// a hidden record, written last, vouches for the whole. So any moment is safe for a kill.
class FrameFolder {
 public:
  // `source` stands for the clip and the options. Throws if the folder holds other photos.
  FrameFolder(std::filesystem::path path, Hash source);

  std::optional<FrameRecord> RecordIfUpToDate() const;

  // Nothing is changed before this.
  void BeginWriting();
  // Leaves an identical file untouched. Any thread may call it.
  void Write(const VideoFrame& frame);
  // Removes the frames of earlier runs that were not written again. If the new ones are not
  // `certain`, it throws rather than remove any, and the next run decodes the clip again.
  FrameRecord FinishWriting(std::size_t in_clip, const std::string& damage, bool certain);

  const std::set<std::string>& removed() const { return removed_; }

 private:
  std::vector<PhotoFile> ListFrames() const;
  Hash HashWithSource(const std::vector<PhotoFile>& frames) const;

  std::filesystem::path path_;
  Hash source_;
  std::vector<PhotoFile> found_;
  FileDescriptor lock_;
  std::mutex mutex_;
  std::set<std::string> written_;
  std::set<std::string> removed_;
};

}  // namespace tiepoint
