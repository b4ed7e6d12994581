#pragma once

#include "base/inline.h"
#include "tiepoint/features.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// What is known about one image, besides its pixels.
struct Framing {
  // 8-bit grey of the image's size, or empty. No feature lies on a 0, or counts towards the cap.
  ImageView mask;
  float upright_angle = 0;  // What every feature gets under the option `upright`.

  TIEPOINT_INLINE bool Allows(const Keypoint& point) const {
    if (mask.data == nullptr) return true;
    const int x = Clamp(static_cast<int>(point.x), 0, mask.width - 1);
    const int y = Clamp(static_cast<int>(point.y), 0, mask.height - 1);
    return static_cast<const std::uint8_t*>(mask.data)[y * mask.pitch_bytes + x] != 0;
  }
};

}  // namespace tiepoint
