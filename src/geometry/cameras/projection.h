#pragma once

#include <Eigen/Core>
#include <array>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {

// The unit vector from a camera's centre towards what a pixel shows, with its derivatives by the
// pixel's x and y.
struct Bearing {
  // Returns the bearing of a pixel that shows no direction, which is all NaN.
  static Bearing None();

  Eigen::Vector3d ray;
  Eigen::Vector3d derivative_by_x;
  Eigen::Vector3d derivative_by_y;
};

// A direction's point before any polynomial distortion, in units of the focal length.
struct NormalizedPoint {
  Eigen::Vector2d point;
  Eigen::Matrix<double, 2, 3> derivative_by_ray;
  // Each column is for one of the projection's shape parameters.
  Eigen::Matrix2d derivative_by_shape;
};

// A projection with its shape parameters: omega for the FOV model, k for the division model, and
// alpha and beta for the unified one. The other projections have none.
struct ShapedProjection {
  NormalizedPoint Normalize(const Eigen::Vector3d& ray) const;

  // Returns the bearing of a normalised point, with its derivatives by that point.
  Bearing BearingOf(const Eigen::Vector2d& point) const;

  Projection kind = Projection::kPerspective;
  std::array<double, 2> shape{};
};

}  // namespace tiepoint
