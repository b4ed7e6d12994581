#pragma once

// A large texture as a raster, from which many aerial photos can be taken quickly.

#include <Eigen/Core>
#include <cmath>
#include <cstdint>

namespace tiepoint::datasets {

// A grey image that is indexed by (x, y). It may be too large for a GreyImage.
using Ground = Eigen::MatrixX<std::uint8_t>;

Ground RenderGround(int width, int height, std::uint32_t seed);

// Interpolates the ground bilinearly, wrapping round its edges. The coordinates must not be
// negative.
inline std::uint8_t GreyAt(const Ground& ground, const Eigen::Vector2d& at) {
  const auto wrapped = [](Eigen::Index index, Eigen::Index size) {
    while (index >= size) index -= size;
    return index;
  };
  const Eigen::Vector2i cell = at.cast<int>();
  const Eigen::Vector2d part = at - cell.cast<double>();
  const Eigen::Index left = wrapped(cell.x(), ground.rows());
  const Eigen::Index right = wrapped(left + 1, ground.rows());
  const auto along = [&](int y) {
    const std::uint8_t* row = ground.col(wrapped(y, ground.cols())).data();
    return row[left] + part.x() * (row[right] - row[left]);
  };
  const double above = along(cell.y());
  return static_cast<std::uint8_t>(std::rint(above + part.y() * (along(cell.y() + 1) - above)));
}

}  // namespace tiepoint::datasets
