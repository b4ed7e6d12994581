#pragma once

#include <span>

#include "report/contents.h"

namespace tiepoint::report {

// An image of a piece, with the indices of its points in ascending order.
struct ImageWithPoints {
  const Placement& placement;
  std::span<const std::uint32_t> points;
};

// Returns in how many cells of a grid each image shows points of its own where the model puts other
// points of the other image. It is the smaller of the two images' counts.
int CountConflictingCells(const ModelPoints& points, ImageWithPoints first, ImageWithPoints second);

}  // namespace tiepoint::report
