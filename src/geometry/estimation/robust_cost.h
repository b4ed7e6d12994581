#pragma once

// The cost on which models are refined, with its normal equations.
//
// The cost is Geman and McClure's: the sum of w e^2, where w = 1 / (1 + (e / loss_scale)^2) and e
// is a match's error times its residual weight. The normal equations are those of the residuals w
// e, with w held fixed. That gives the cost's true gradient, and steps that do not overshoot.

#include <array>
#include <cstdint>

#include "geometry/estimation/correspondences.h"
#include "geometry/estimation/least_squares.h"

namespace tiepoint {

// An epipolar error is a distance from the epipolar constraint. A transfer error is the offset from
// a point to where a homography puts its match.
enum class GeometricErrorKind : std::uint8_t { kEpipolar, kTransfer };

// Returns the cost of a model's matrix.
template <GeometricErrorKind kKind>
double RobustCost(const Eigen::Matrix3d& matrix, const Correspondences& matches,
                  double loss_scale_px);

// Does the same, and fills `equations` for the parameters by which `matrix_derivatives` are taken.
template <GeometricErrorKind kKind, std::size_t kParameterCount>
double RobustCost(const Eigen::Matrix3d& matrix,
                  const std::array<Eigen::Matrix3d, kParameterCount>& matrix_derivatives,
                  const Correspondences& matches, double loss_scale_px, NormalEquations& equations);

}  // namespace tiepoint
