#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <stop_token>
#include <string>

#include "video/clip.h"
#include "video/ffmpeg_log.h"
#include "video/ffmpeg_process.h"
#include "video/video_frame.h"

namespace tiepoint {

// Every frame of a clip once, upright and with square pixels.
class FrameReader {
 public:
  // Throws unless the clip has at least two frames.
  FrameReader(const Clip& clip, const std::stop_token& stop);

  // Null after the last.
  SharedFrame Next();

  double stated_seconds() const { return log_.stated_seconds(); }
  std::size_t frames_read() const { return frames_read_; }
  // The signs of it, on one line. Empty if there were none.
  std::string Damage() const;
  // Or else ffmpeg gave up, perhaps for a cause of its own.
  bool ended_well() const { return exit_code_ == 0; }

 private:
  void NoteTime(std::string_view line);
  std::optional<std::string> ReadLine();
  bool ReadHeader();
  SharedFrame ReadFrame();
  void AwaitExit();
  std::string FailureText() const;
  [[noreturn]] void FailForLackOfFrames() const;

  const Clip& clip_;
  FfmpegLog log_;
  std::deque<std::int64_t> microseconds_;  // Of the frames that are on their way.
  std::int64_t first_microseconds_ = 0;
  int width_ = 0;
  int height_ = 0;
  bool full_range_ = false;
  std::size_t frames_read_ = 0;
  std::deque<SharedFrame> read_ahead_;
  std::optional<int> exit_code_;
  FfmpegProcess process_;
};

}  // namespace tiepoint
