#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "video/video_frame.h"

namespace tiepoint {

// What can be learnt from the lines of `ffmpeg -loglevel repeat+level+info`.
class FfmpegLog {
 public:
  void Add(std::string_view line);

  // The clip's length, or 0 if it states none.
  double stated_seconds() const { return stated_seconds_; }
  // Of the output.
  ColourMatrix matrix() const { return matrix_; }
  bool found_no_video() const { return found_no_video_; }
  bool found_too_many_pixels() const { return found_too_many_pixels_; }

  // The last few errors and reports of damage, on one line. Empty if there were none.
  std::string Complaints() const;
  // The same, or else the last line that is not ffmpeg's own: the loader's, for example.
  std::string LastWords() const;

 private:
  void AddInformation(const std::string& text);
  void AddComplaint(std::string text);

  double stated_seconds_ = 0;
  ColourMatrix matrix_ = kBt601;
  bool found_no_video_ = false;
  bool found_too_many_pixels_ = false;
  std::deque<std::string> complaints_;
  std::string last_stray_line_;
};

}  // namespace tiepoint
