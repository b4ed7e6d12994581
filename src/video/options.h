#pragma once

namespace tiepoint {

// The options that decide which frames of which clips are used.
struct VideoOptions {
  // The number of frames to choose per second, or 0 to choose them by the camera's motion.
  double frame_rate = 0;
  // At most this many of the chosen frames of all clips are used, or all of them if it is 0.
  int max_frames = 0;
  // Without this, the clips in a folder are passed over.
  bool uses_clips_in_folder = true;

  // Throws an OptionError if a number is negative or not finite.
  void Validate() const;
};

}  // namespace tiepoint
