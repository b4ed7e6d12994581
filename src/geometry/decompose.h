#pragma once

// From matrices to motions. The only file that instantiates an SVD, which is slow to compile.

#include "geometry/models.h"

namespace tiepoint {

// matrix = u * diag(values) * v', largest value first.
struct Svd {
  Eigen::Matrix3d u;
  Eigen::Vector3d values;
  Eigen::Matrix3d v;
};

Svd Decompose(const Eigen::Matrix3d& matrix);

Eigen::Matrix3d NearestRotation(const Eigen::Matrix3d& matrix);
Eigen::Matrix3d NearestEssential(const Eigen::Matrix3d& matrix);

// The two poses of an essential matrix with one sign of the translation. If the matrix is inexact,
// so are the rotations. For E = [t]x R with |t| = 1, the cofactors are t t' R and [t]x E is
// (t t' - I) R (Horn, 1990).
inline std::array<Pose, 2> TwistedPair(const Eigen::Matrix3d& essential) {
  const Eigen::Matrix3d e = essential * (std::sqrt(2.0) / essential.norm());
  Eigen::Matrix3d cofactors;
  for (int i = 0; i < 3; ++i) cofactors.col(i) = e.col((i + 1) % 3).cross(e.col((i + 2) % 3));
  Eigen::Index longest = 0;
  cofactors.colwise().squaredNorm().maxCoeff(&longest);
  const Eigen::Vector3d t = cofactors.col(longest).normalized();
  const Eigen::Matrix3d across = CrossMatrix(t) * e;
  return {{{cofactors - across, t}, {cofactors + across, t}}};
}

// For a matrix that is nearly a rotation; much faster than NearestRotation().
Eigen::Matrix3d Orthonormalized(const Eigen::Matrix3d& matrix);

// The four poses of an essential matrix. Only one puts a given point in front of both cameras.
std::array<Pose, 4> PosesOfEssential(const Eigen::Matrix3d& essential);

// The four poses that can give a plane this homography; none if it is a pure rotation.
Solutions<Pose, 4> PosesOfHomography(const Homography& homography);

}  // namespace tiepoint
