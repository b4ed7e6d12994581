#pragma once

#include "geometry/solvers/models.h"

namespace tiepoint {

// Returns the poses from which three points of the world have these bearings.
Solutions<CameraPose, 4> SolveP3p(const std::array<Eigen::Vector3d, 3>& bearings,
                                  const std::array<Eigen::Vector3d, 3>& points);

}  // namespace tiepoint
