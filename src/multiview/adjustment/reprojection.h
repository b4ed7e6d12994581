#pragma once

// The reprojection error of one measurement, with its analytic derivatives.

#include <array>
#include <vector>

#include "geometry/cameras/lens.h"
#include "geometry/solvers/models.h"
#include "multiview/adjustment/bundle.h"

namespace tiepoint {

// A weighted residual and its derivatives. Those by the pose are for the steps of
// CameraPose::Move().
struct Reprojection {
  // Returns the derivatives by the shift and then the turn.
  Eigen::Matrix<double, 2, 6> ByPose() const {
    Eigen::Matrix<double, 2, 6> by_pose;
    by_pose << -by_point, by_turn;
    return by_pose;
  }

  Eigen::Vector2d residual;
  Eigen::Matrix<double, 2, 3> by_point;
  Eigen::Matrix<double, 2, 3> by_turn;
  // The first elements are the derivatives by the parameters that were asked for.
  std::array<Eigen::Vector2d, kMaxFreeIntrinsics> by_intrinsics;
};

inline std::vector<Lens> LensesOf(std::span<const BundleCamera> cameras) {
  std::vector<Lens> lenses;
  lenses.reserve(cameras.size());
  for (const BundleCamera& camera : cameras) lenses.emplace_back(camera.camera);
  return lenses;
}

// Returns the residual in the photo's pixels, without the measurement's weight.
inline Eigen::Vector2d ResidualInPixels(const Lens& lens, const CameraPose& pose,
                                        const Eigen::Vector3d& point,
                                        const Measurement& measurement) {
  return lens.Offset(lens.Project(pose.InCameraFrame(point)), {measurement.x, measurement.y});
}

// Returns the length of the weighted residual of one of a bundle's measurements.
inline double WeightedErrorOf(const Bundle& bundle, std::span<const Lens> lenses, std::size_t point,
                              const Measurement& measurement) {
  const BundleImage& image = bundle.images[measurement.image];
  const Eigen::Vector3d& position = bundle.points.positions[point];
  return measurement.weight *
         ResidualInPixels(lenses[image.camera], image.pose, position, measurement).norm();
}

// `intrinsics` has indices into the parameters of the lens's camera.
inline Reprojection Reproject(const Lens& lens, const CameraPose& pose,
                              const Eigen::Vector3d& point, const Measurement& measurement,
                              std::span<const int> intrinsics = {}) {
  const double weight = measurement.weight;
  const Eigen::Vector3d ray = pose.InCameraFrame(point);
  Reprojection result;
  const ProjectedRay projected = lens.ProjectWithDerivatives(ray, intrinsics, result.by_intrinsics);
  const Eigen::Matrix<double, 2, 3> by_ray = weight * projected.derivative_by_ray;
  result.residual = weight * lens.Offset(projected.pixel, {measurement.x, measurement.y});
  result.by_point = by_ray * pose.rotation;
  result.by_turn = by_ray * CrossMatrix(-ray);
  for (std::size_t i = 0; i < intrinsics.size(); ++i) result.by_intrinsics[i] *= weight;
  return result;
}

}  // namespace tiepoint
