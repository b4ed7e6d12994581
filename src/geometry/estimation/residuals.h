#pragma once

// The epipolar errors of matches one by one, for a caller that sets up its own least squares.

#include <span>

#include "geometry/estimation/correspondences.h"

namespace tiepoint {

// Returns each match's signed error times its residual weight, and then zeros up to a whole block.
// A match that has no bearings gets zero too. `matrix_derivatives` holds the matrix's derivative by
// each of some parameters, and `jacobian` gets a column for each of those.
Eigen::ArrayXd EpipolarResiduals(const Eigen::Matrix3d& matrix, const Correspondences& matches,
                                 std::span<const Eigen::Matrix3d> matrix_derivatives = {},
                                 double* jacobian = nullptr);

}  // namespace tiepoint
