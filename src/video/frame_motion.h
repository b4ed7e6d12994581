#pragma once

#include <array>
#include <complex>
#include <cstdint>
#include <optional>
#include <vector>

#include "image/pixels.h"

namespace tiepoint {

// How much the view has changed between two frames, judged by tracking the first one's corners.
struct InterFrameMotion {
  // The upper quartile of the tracked corners' displacements, divided by the square root of the
  // image's area. The fastest corners are on near things, whose parallax limits matching, or at the
  // image's edge when the camera moves forward.
  double shift = 0;
  // The share of corners that were not found again: out of view, hidden, changed or moved too far.
  double lost_corner_share = 0;
};

// The part of the picture that moves before a resting camera, in pixels of the pyramid's finest
// level and as it lies in the first of two frames. All is 0 if nothing moves.
struct MovingPart {
  double centre_x = 0;
  double centre_y = 0;
  double radius_px = 0;
  // The median of its tracked corners' displacements.
  double shift_px = 0;
  // If this is 1, the part has changed beyond recognition, and nothing else is known of it.
  double lost_corner_share = 0;
  bool reaches_edge = false;
};

// The displacement of each of a frame's corners as x + iy, divided by the square root of the
// image's area, or nothing for a corner that was lost.
using CornerShifts = std::vector<std::optional<std::complex<double>>>;

// A small image pyramid of a frame, with corners that can be tracked into another frame's pyramid.
class CornerPyramid {
 public:
  static constexpr int kLevels = 4;

  // A position or a displacement in whole pixels of one level.
  struct Point {
    int x = 0;
    int y = 0;
  };

  // With a `magnification` above 1, the pyramid shows the image's middle as a zoom would.
  explicit CornerPyramid(const GreyImage& image, double magnification = 1);

  // Returns a corner's displacement from the image's centre, in the units of CornerShifts.
  std::complex<double> PositionOfCorner(std::size_t index) const;

  // Returns whether there are enough corners to measure motion. A black frame or a blank wall has
  // too few.
  bool HasEnoughCorners() const;

  // Tracks this frame's corners into `later`, which must come from an image of the same size. It
  // follows shifts of up to about 0.15.
  InterFrameMotion MotionTo(const CornerPyramid& later) const;

  // Tracks the corners as MotionTo() does, and refines those that it finds to a part of a pixel.
  CornerShifts TrackCornersTo(const CornerPyramid& later) const;

  // Tracks only the corners that have left their places in `later`. Returns nothing if the camera
  // has moved.
  std::optional<MovingPart> PartMovingTo(const CornerPyramid& later) const;

 private:
  // The levels from fine to coarse. Each has half the size of the one before, and a border of
  // repeated pixels.
  std::array<GreyImage, kLevels> levels_;
  std::vector<Point> corners_;
};

}  // namespace tiepoint
