#pragma once

// Robust residuals for least squares, with their derivatives.
//
// An error e becomes e / sqrt(1 + (e / scale)^2), whose square is the Geman-McClure loss. So a
// solver that knows no loss functions minimises a robust cost.

#include <span>

#include "geometry/correspondences.h"
#include "geometry/least_squares.h"

namespace tiepoint {

enum class ErrorKind : std::uint8_t { kEpipolar, kTransfer };

// Counts the padding of the last block, whose residuals are zero.
int ResidualCount(ErrorKind kind, const Correspondences& matches);

// `slopes` holds the matrix's derivative by each parameter, and `jacobian` gets a column for each.
void EvaluateResiduals(ErrorKind kind, const Eigen::Matrix3d& matrix,
                       std::span<const Eigen::Matrix3d> slopes, const Correspondences& matches,
                       double scale, double* residuals, double* jacobian);

}  // namespace tiepoint
