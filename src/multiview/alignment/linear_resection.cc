// This is the direct linear transformation (Abdel-Aziz and Karara, 1971). With the points' centroid
// as the origin, the last element of the projection matrix [M | p] is that point's depth, and can
// be set to 1. Without skew, the rows of M = K R give K by their dot and cross products with the
// third.

#include "multiview/alignment/linear_resection.h"

#include <Eigen/Cholesky>
#include <Eigen/LU>

#include "base/median.h"
#include "geometry/cameras/lens.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

constexpr int kReweightingsOfLinearResection = 3;

// Returns the projection from offsets from the centroid to pixels, by least squares with Cauchy's
// weights.
Eigen::Matrix<double, 3, 4> FitProjectionMatrix(std::span<const PointInImage> points,
                                                const Eigen::Vector3d& centroid) {
  Eigen::Matrix<double, 3, 4> projection;
  std::vector<double> errors(points.size(), 1);
  for (int round = 0; round < kReweightingsOfLinearResection; ++round) {
    const double scale = 2.5 * MedianOrZero(errors);
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(12, 12);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const Eigen::RowVector4d point = (points[i].position - centroid).homogeneous();
      Eigen::Matrix<double, 2, 12> rows;
      rows << point, Eigen::RowVector4d::Zero(), -double{points[i].measurement.x} * point,
          Eigen::RowVector4d::Zero(), point, -double{points[i].measurement.y} * point;
      normal += rows.transpose().lazyProduct(rows) / (1 + std::pow(errors[i] / scale, 2));
    }
    const Eigen::VectorXd solution =
        normal.topLeftCorner(11, 11).llt().solve(-normal.col(11).head(11));
    projection << solution.head<4>().transpose(), solution.segment<4>(4).transpose(),
        solution.tail<3>().transpose(), 1;
    if (!projection.allFinite()) break;
    for (std::size_t i = 0; i < points.size(); ++i) {
      const auto& [position, seen] = points[i];
      const Eigen::Vector2d pixel =
          (projection * (position - centroid).homogeneous()).hnormalized();
      errors[i] = std::fmin((pixel - Eigen::Vector2d(seen.x, seen.y)).norm(), 1e9);
    }
  }
  return projection;
}

}  // namespace

std::optional<Resection> ResectLinearly(int width, int height,
                                        std::span<const PointInImage> points) {
  Eigen::Vector3d centroid = Eigen::Vector3d::Zero();
  for (const PointInImage& point : points) centroid += point.position / points.size();
  const Eigen::Matrix<double, 3, 4> projection = FitProjectionMatrix(points, centroid);
  const Eigen::Matrix3d m = projection.leftCols<3>() / projection.row(2).head<3>().norm();
  const Camera camera{CameraModel::kPinhole,
                      width,
                      height,
                      {m.row(0).cross(m.row(2)).norm(), m.row(1).cross(m.row(2)).norm(),
                       m.row(0).dot(m.row(2)), m.row(1).dot(m.row(2))}};
  if (!(m.determinant() > 0) || !WhyCameraIsInvalid(camera).empty()) return std::nullopt;
  return Resection{{NearestRotation(Lens(camera).Intrinsics().inverse() * m),
                    centroid - projection.leftCols<3>().inverse() * projection.col(3)},
                   camera};
}

}  // namespace tiepoint
