#pragma once

#include "image/warp.h"

namespace tiepoint {

// Does what ImageWarp does for a source whose left and right edges meet, and for a map that need
// not be smooth, as that into a spherical photo is not at the seam and the poles.
class WrappingWarp {
 public:
  using Position = ImageWarp::Position;

  // The arguments are those of ImageWarp. `source_of` is kept, and several threads may call it.
  WrappingWarp(int width, int samples_per_side, std::function<Position(Position)> source_of)
      : width_(width), samples_per_side_(samples_per_side), source_of_(std::move(source_of)) {}

  // These write row `y` of the new image.
  void WarpRow(const ColourImage& source, int y, std::uint8_t* rgb) const;
  void WarpRow(const GreyImage& source, int y, std::uint8_t* grey) const;

 private:
  // Returns where a row of samples falls in the source, with a few more beyond its end.
  std::vector<Position> PositionsOfSampleRow(int sample_y) const;

  template <int kChannels>
  void WarpRowOfChannels(const std::uint8_t* source, int source_width, int source_height, int y,
                         std::uint8_t* row) const;

  int width_;
  int samples_per_side_;
  std::function<Position(Position)> source_of_;
};

}  // namespace tiepoint
