#include "geometry/solvers/decompose.h"

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>

namespace tiepoint {

using Eigen::Matrix3d;
using Eigen::Vector3d;

namespace {

// Returns the two poses of an essential matrix with one sign of the translation. If the matrix is
// inexact, so are the rotations. For E = [t]x R with |t| = 1, the cofactors are t t' R and [t]x E
// is (t t' - I) R (Horn, 1990).
std::array<Pose, 2> TwistedPair(const Matrix3d& essential) {
  const Matrix3d e = essential * (std::sqrt(2.0) / essential.norm());
  Matrix3d cofactors;
  for (int i = 0; i < 3; ++i) cofactors.col(i) = e.col((i + 1) % 3).cross(e.col((i + 2) % 3));
  Eigen::Index longest = 0;
  cofactors.colwise().squaredNorm().maxCoeff(&longest);
  const Vector3d t = cofactors.col(longest).normalized();
  const Matrix3d across = CrossMatrix(t) * e;
  return {{{cofactors - across, t}, {cofactors + across, t}}};
}

// Returns a rotation close to a matrix that is nearly one, much faster than NearestRotation() does.
Matrix3d Orthonormalized(const Matrix3d& matrix) {
  return Eigen::Quaterniond(matrix).normalized().toRotationMatrix();
}

// Returns the sign of the translation that puts every point in front of both cameras, or 0 if
// neither does.
int TranslationSignByCheirality(const Pose& pose, std::span<const BearingPair> pairs,
                                double tolerance_radians) {
  double min_depth = 1;
  double max_depth = -1;
  for (const BearingPair& pair : pairs) {
    const Vector3d rotated = pose.rotation * pair.first;
    const double cosine = rotated.dot(pair.second);
    const double first = rotated.dot(pose.translation);
    const double second = pair.second.dot(pose.translation);
    // These are the two depths times the squared sine of the parallax.
    for (const double depth : {cosine * second - first, second - cosine * first}) {
      min_depth = std::min(min_depth, depth);
      max_depth = std::max(max_depth, depth);
    }
    if (min_depth <= -tolerance_radians && max_depth >= tolerance_radians) return 0;
  }
  return min_depth > -max_depth ? 1 : -1;
}

}  // namespace

Svd ComputeSvd(const Matrix3d& matrix) {
  // Eigen would leave its results unset for a matrix that is not finite.
  if (!matrix.allFinite()) return {Matrix3d::Identity(), Vector3d::Zero(), Matrix3d::Identity()};
  const Eigen::JacobiSVD<Matrix3d> svd(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
  return {svd.matrixU(), svd.singularValues(), svd.matrixV()};
}

Matrix3d NearestRotation(const Matrix3d& matrix) {
  const Svd svd = ComputeSvd(matrix);
  const Vector3d signs(1, 1, svd.u.determinant() * svd.v.determinant() > 0 ? 1 : -1);
  return svd.u * signs.asDiagonal() * svd.v.transpose();
}

Matrix3d NearestEssential(const Matrix3d& matrix) {
  const Svd svd = ComputeSvd(matrix);
  return svd.u.leftCols<2>() * svd.v.leftCols<2>().transpose();
}

std::array<Pose, 4> PosesOfEssential(const Matrix3d& essential) {
  const auto [first, second] = TwistedPair(essential);
  const Matrix3d one = Orthonormalized(first.rotation);
  const Matrix3d other = Orthonormalized(second.rotation);
  const Vector3d& t = first.translation;
  return {{{one, t}, {one, -t}, {other, t}, {other, -t}}};
}

std::optional<Pose> PoseByCheirality(const Matrix3d& essential, std::span<const BearingPair> pairs,
                                     double tolerance_radians) {
  for (const Pose& pose : TwistedPair(essential)) {
    if (const int sign = TranslationSignByCheirality(pose, pairs, tolerance_radians); sign != 0) {
      return Pose{Orthonormalized(pose.rotation), sign * pose.translation};
    }
  }
  return std::nullopt;
}

// H = R + t n' keeps the length of every vector across n. Those vectors span two planes, each
// through the middle singular vector (Ma, Soatto, Kosecka and Sastry, 2004, section 5.3.3).
Solutions<Pose, 4> PosesOfHomography(const Homography& homography) {
  const Svd svd = ComputeSvd(homography.matrix);
  const Matrix3d h = homography.matrix / svd.singular_values[1];
  const Vector3d squares = (svd.singular_values / svd.singular_values[1]).cwiseAbs2();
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

// With H = R + t n' and |t| = 1, the normal is (H - R)' t.
Vector3d NormalOfPlane(const Homography& homography, const Pose& pose) {
  const Matrix3d h = homography.matrix / ComputeSvd(homography.matrix).singular_values[1];
  return ((h - pose.rotation).transpose() * pose.translation).normalized();
}

}  // namespace tiepoint
