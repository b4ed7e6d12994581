#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "video/video_frame.h"

namespace tiepoint {

// Collects a clip's duration, its colour matrix and ffmpeg's errors from the log of `ffmpeg
// -loglevel repeat+level+info`. Only the log reports damage, and reading the rest from it too
// spares users the need for ffprobe.
class FfmpegLog {
 public:
  // Parses the next line of the log.
  void AddLine(std::string_view line);

  // Returns the duration that the clip declares, or 0 if it declares none.
  double duration_seconds() const { return duration_seconds_; }
  // Returns the colour matrix of the frames that ffmpeg writes, which is BT.601 if it names none.
  YCbCrMatrix colour_matrix() const { return colour_matrix_; }
  // Returns whether ffmpeg reported that the file has no video stream.
  bool found_no_video() const { return found_no_video_; }
  // Returns whether ffmpeg refused a frame for being over its `-max_pixels` limit.
  bool found_oversized_frame() const { return found_oversized_frame_; }
  // Returns the quoted name of a filter that this build of ffmpeg lacks, or an empty string.
  const std::string& missing_filter() const { return missing_filter_; }

  // Returns the last few errors and reports of damage on one line, or an empty string.
  std::string ErrorSummary() const;
  // Returns ErrorSummary() or, if that is empty, the last line without a log level. Such a line
  // comes from another source, such as the dynamic loader when ffmpeg cannot start.
  std::string FailureReason() const;

 private:
  void ParseInfoLine(const std::string& text);
  void RecordError(std::string text);

  double duration_seconds_ = 0;
  YCbCrMatrix colour_matrix_ = kBt601;
  bool found_no_video_ = false;
  bool found_oversized_frame_ = false;
  std::string missing_filter_;
  std::deque<std::string> recent_errors_;
  std::string last_line_without_log_level_;
};

}  // namespace tiepoint
