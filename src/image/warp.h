#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "image/pixels.h"

namespace tiepoint {

// A smooth map from the pixels of a new image to positions in a source image. It is computed on a
// coarse grid, once for any number of images, and several threads may use it.
class ImageWarp {
 public:
  using Position = std::array<double, 2>;

  // `source_of` takes a position in the new image to one in the source. In both, the top-left
  // pixel's centre is (0.5, 0.5). Each new pixel is the mean of `samples_per_side` squared bilinear
  // samples, which prevents aliasing where the map shrinks the image by about that factor.
  ImageWarp(int width, int height, int samples_per_side,
            const std::function<Position(Position)>& source_of);

  // These write row `y` of the new image. Positions outside the source take its nearest pixel.
  void WarpRow(const ColourImage& source, int y, std::uint8_t* rgb) const;
  void WarpRow(const GreyImage& source, int y, std::uint8_t* grey) const;

 private:
  template <int kChannels>
  void WarpRowOfChannels(const std::uint8_t* source, int source_width, int source_height, int y,
                         std::uint8_t* row) const;

  int width_;
  int samples_per_side_;
  std::size_t knots_per_row_;
  // These are the positions of every few samples, row by row, in units of source pixels from the
  // first one's centre.
  std::vector<std::array<float, 2>> knots_;
};

}  // namespace tiepoint
