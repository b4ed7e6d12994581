#include "geometry/decompose.h"

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>

namespace tiepoint {

using Eigen::Matrix3d;
using Eigen::Vector3d;

Svd Decompose(const Matrix3d& matrix) {
  // Eigen leaves its results unset for such input.
  if (!matrix.allFinite()) return {Matrix3d::Identity(), Vector3d::Zero(), Matrix3d::Identity()};
  const Eigen::JacobiSVD<Matrix3d> svd(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return {svd.matrixU(), svd.singularValues(), svd.matrixV()};
}

Matrix3d NearestRotation(const Matrix3d& matrix) {
  const Svd svd = Decompose(matrix);
  const Vector3d signs(1, 1, svd.u.determinant() * svd.v.determinant() > 0 ? 1 : -1);
  return svd.u * signs.asDiagonal() * svd.v.transpose();
}

Matrix3d NearestEssential(const Matrix3d& matrix) {
  const Svd svd = Decompose(matrix);
  return svd.u.leftCols<2>() * svd.v.leftCols<2>().transpose();
}

Matrix3d Orthonormalized(const Matrix3d& matrix) {
  return Eigen::Quaterniond(matrix).normalized().toRotationMatrix();
}

std::array<Pose, 4> PosesOfEssential(const Matrix3d& essential) {
  const auto [first, second] = TwistedPair(essential);
  const Matrix3d one = Orthonormalized(first.rotation);
  const Matrix3d other = Orthonormalized(second.rotation);
  const Vector3d& t = first.translation;
  return {{{one, t}, {one, -t}, {other, t}, {other, -t}}};
}

// H = R + t n' keeps the length of every vector across n. Those vectors span two planes, each
// through the middle singular vector (Ma, Soatto, Kosecka and Sastry, 2004, section 5.3.3).
Solutions<Pose, 4> PosesOfHomography(const Homography& homography) {
  const Svd svd = Decompose(homography.matrix);
  const Matrix3d h = homography.matrix / svd.values[1];
  const Vector3d squares = (svd.values / svd.values[1]).cwiseAbs2();
  Solutions<Pose, 4> poses;
  if (!(squares[0] - squares[2] > 1e-9)) return poses;
  for (const double sign : {1.0, -1.0}) {
    const Vector3d middle = svd.v.col(1);
    const Vector3d kept = (std::sqrt(std::max(0.0, 1 - squares[2])) * svd.v.col(0) +
                           sign * std::sqrt(std::max(0.0, squares[0] - 1)) * svd.v.col(2))
                              .normalized();
    Matrix3d before;
    before << middle, kept, middle.cross(kept);
    Matrix3d after;
    after << h * middle, h * kept, (h * middle).cross(h * kept);
    const Matrix3d rotation = after * before.transpose();
    const Vector3d translation = ((h - rotation) * before.col(2)).normalized();
    poses.push_back({rotation, translation});
    poses.push_back({rotation, -translation});
  }
  return poses;
}

}  // namespace tiepoint
