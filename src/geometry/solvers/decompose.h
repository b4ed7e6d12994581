#pragma once

// Decompositions of 3x3 matrices, and the motions that they give. Only decompose.cc instantiates
// an SVD, because that is slow to compile.

#include <optional>
#include <span>

#include "geometry/solvers/models.h"

namespace tiepoint {

// A singular value decomposition, u * diag(singular_values) * v', with the largest value first.
struct Svd {
  Eigen::Matrix3d u;
  Eigen::Vector3d singular_values;
  Eigen::Matrix3d v;
};

// A matrix that is not finite is decomposed as if it were zero.
Svd ComputeSvd(const Eigen::Matrix3d& matrix);

// Returns the rotation that is nearest to the matrix in the Frobenius norm.
Eigen::Matrix3d NearestRotation(const Eigen::Matrix3d& matrix);

// Returns the matrix with its singular values replaced by 1, 1 and 0.
Eigen::Matrix3d NearestEssential(const Eigen::Matrix3d& matrix);

// Returns the four poses of an essential matrix. Only one puts a given point in front of both
// cameras.
std::array<Pose, 4> PosesOfEssential(const Eigen::Matrix3d& essential);

// Returns the pose of an essential matrix, if there is one, that puts all the points in front of
// both cameras. A point may lie behind them by a parallax of `tolerance_radians`.
std::optional<Pose> PoseByCheirality(const Eigen::Matrix3d& essential,
                                     std::span<const BearingPair> pairs, double tolerance_radians);

// Returns the four poses that can give a plane this homography, or none if it is a pure rotation.
// Two in a row differ only in the sign of the translation.
Solutions<Pose, 4> PosesOfHomography(const Homography& homography);

// Returns a unit normal, in the first camera's frame, of the plane that has this homography under
// the pose.
Eigen::Vector3d NormalOfPlane(const Homography& homography, const Pose& pose);

}  // namespace tiepoint
