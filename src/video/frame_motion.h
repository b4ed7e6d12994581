#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "image/pixels.h"

namespace tiepoint {

// The mean squared difference between neighbouring pixels. It compares views of the same things.
double Sharpness(const GreyImage& image);

struct Motion {
  // How far the faster corners moved, over the side of a square as large as the image. They are the
  // near things, whose parallax limits matching, or the rim when the camera moves forward.
  double shift = 0;
  double lost_share = 0;  // Of the corners: gone from view, hidden, changed, or moved too far.
};

// A small copy of a frame, in which its corners and those of other frames can be found.
class CornerPyramid {
 public:
  static constexpr int kLevels = 4;

  struct Point {
    int x = 0;
    int y = 0;
  };

  explicit CornerPyramid(const GreyImage& image);

  // False for a black frame or a blank wall.
  bool HasDetail() const;

  // `later` is of an image of the same size. Shifts of up to about 0.15 are followed.
  Motion MotionTo(const CornerPyramid& later) const;

 private:
  std::array<GreyImage, kLevels> levels_;  // Each is half the last, within a border.
  std::vector<Point> corners_;
};

}  // namespace tiepoint
