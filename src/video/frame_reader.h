#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/object_pool.h"
#include "video/clip.h"
#include "video/clip_streams.h"
#include "video/ffmpeg_log.h"
#include "video/ffmpeg_process.h"
#include "video/video_frame.h"

namespace tiepoint {

// Decodes a video track through ffmpeg, and gives each of its frames once: upright, progressive, of
// standard dynamic range and with square pixels.
class VideoFrameReader {
 public:
  // Starts ffmpeg and reads ahead. Throws an UnreadableClip unless the track has two frames or
  // more.
  VideoFrameReader(const Clip& clip, const ClipStreams& streams, const VideoTrack& track,
                   const std::stop_token& stop);

  // Returns the next frame, or null after the last.
  SharedFrame Next();

  // Returns the duration that the clip declares, or 0 if it declares none.
  double duration_seconds() const { return log_.duration_seconds(); }
  int width() const { return width_; }
  int height() const { return height_; }
  std::size_t frames_read() const { return frames_read_; }
  // Returns the signs of damage to the clip on one line, or an empty string if there were none.
  std::string DamageReport() const;
  // Returns whether ffmpeg has exited with code 0. If it has not, frames may be missing for a
  // reason that has nothing to do with the clip.
  bool ffmpeg_succeeded() const { return ffmpeg_exit_code_ == 0; }

 private:
  // Takes a frame's timestamp from a line such as "frame:3 pts:100000 pts_time:0.1", and ignores
  // other lines. ffmpeg makes up the timestamps that a clip lacks.
  void QueueTimestamp(std::string_view line);
  // Returns the next header line of the YUV4MPEG stream, or nothing at the stream's end.
  std::optional<std::string> ReadYuv4MpegHeaderLine();
  // Takes the frames' size and range from the stream's header, such as "YUV4MPEG2 W640 H480 F25:1
  // Ip A1:1 C420jpeg XCOLORRANGE=FULL". Returns false if ffmpeg wrote none.
  bool ReadYuv4MpegStreamHeader();
  // Returns a frame of the stream's size that nothing else holds.
  std::shared_ptr<VideoFrame> BorrowFrame();
  // Returns the stream's next frame, or null if the stream ends before that is complete.
  SharedFrame ReadFrame();
  // Returns ffmpeg's errors, or its exit code if it failed without any. It is empty if all went
  // well.
  std::string FfmpegFailureText() const;
  // Throws an UnreadableClip with the likeliest reason why the file gave fewer than two frames.
  [[noreturn]] void FailForLackOfFrames() const;

  const Clip& clip_;
  bool is_tone_mapped_;
  // Frames are reused, because allocating each anew fragments the heap more and more.
  std::shared_ptr<ObjectPool<VideoFrame>> frame_pool_;
  FfmpegLog log_;
  // The timestamps, in microseconds, of the frames that ffmpeg has announced but we have not read.
  std::deque<std::int64_t> pending_timestamps_us_;
  std::int64_t first_timestamp_us_ = 0;
  int width_ = 0;
  int height_ = 0;
  bool full_range_ = false;
  std::size_t frames_read_ = 0;
  std::deque<SharedFrame> read_ahead_;
  std::optional<int> ffmpeg_exit_code_;
  FfmpegProcess process_;
};

}  // namespace tiepoint
