#include "video/options.h"

#include <cmath>

#include "base/fail.h"

namespace tiepoint {

void VideoOptions::Validate() const {
  Require(frame_rate >= 0 && std::isfinite(frame_rate), "frame-rate", frame_rate,
          "a number of frames a second, or 0 to choose by motion");
  Require(max_frames >= 0, "max-frames", max_frames, "a number of frames, or 0 for no limit");
}

}  // namespace tiepoint
