// A direction (x, y, z), at the distance r = |(x, y)| from the axis, has this normalised point:
//
//   perspective       (x, y) / z
//   equidistant       (x, y) atan2(r, z) / r
//   field of view     (x, y) atan2(2 r tan(omega / 2), z) / (omega r)
//   division          (x, y) 2 / (z + sqrt(z^2 - 4 k r^2))
//   unified           (x, y) / (alpha sqrt(beta r^2 + z^2) + (1 - alpha) z)
//   equirectangular   (atan2(x, z), atan2(y, |(x, z)|))
//
// The third is from Devernay and Faugeras (2001), the fourth from Fitzgibbon (2001), and the fifth
// from Khomutenko, Garcia and Martinet (2016). Each has an inverse in closed form.

#include "geometry/cameras/projection.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace tiepoint {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Eigen::Vector3d;

// A length is kept above this share of the ray's, so that nothing is divided by zero.
constexpr double kLeastShareOfRay = 1e-12;

// The equidistant and FOV projections have the radius atan2(stretch * r, z) / rate.
struct AngularLaw {
  explicit AngularLaw(const ShapedProjection& projection) {
    if (projection.kind != Projection::kFieldOfView) return;
    rate = projection.shape[0];
    stretch = 2 * std::tan(rate / 2);
  }

  double rate = 1;
  double stretch = 1;
};

NormalizedPoint NormalizeByAngle(const ShapedProjection& projection, const Vector3d& ray) {
  const auto [rate, stretch] = AngularLaw(projection);
  const double off_axis = std::max(ray.head<2>().norm(), kLeastShareOfRay * std::abs(ray.z()));
  const double radius = std::atan2(stretch * off_axis, ray.z()) / rate;
  const double per_hypotenuse = 1 / (rate * (std::pow(stretch * off_axis, 2) + ray.z() * ray.z()));
  const double spread = radius / off_axis;
  const Vector2d outwards = ray.head<2>() / off_axis;
  NormalizedPoint result;
  result.point = spread * ray.head<2>();
  result.derivative_by_ray << spread * Matrix2d::Identity() +
                                  (stretch * ray.z() * per_hypotenuse - spread) * outwards *
                                      outwards.transpose(),
      -stretch * off_axis * per_hypotenuse * outwards;
  const double stretch_by_omega = 1 + stretch * stretch / 4;
  result.derivative_by_shape << (stretch_by_omega * off_axis * ray.z() * per_hypotenuse -
                                 radius / rate) *
                                    outwards,
      Vector2d::Zero();
  return result;
}

// The perspective, division and unified projections divide (x, y) by a kind of depth.
struct ProjectiveDepth {
  double value;
  Vector3d derivative_by_ray;
  Vector2d derivative_by_shape;
};

// A direction that the lens cannot show gets a tiny depth, and so a point far outside any image.
ProjectiveDepth DivisionDepth(const Vector3d& ray, double k) {
  const double least = kLeastShareOfRay * ray.norm();
  const double squared_radius = ray.head<2>().squaredNorm();
  const double discriminant = ray.z() * ray.z() - 4 * k * squared_radius;
  if (discriminant <= 0) return {least, Vector3d::Zero(), Vector2d::Zero()};
  const double root = std::sqrt(discriminant);
  return {std::max((ray.z() + root) / 2, least),
          Vector3d(-2 * k * ray.x(), -2 * k * ray.y(), (ray.z() + root) / 2) / root,
          {-squared_radius / root, 0}};
}

ProjectiveDepth UnifiedDepth(const Vector3d& ray, double alpha, double beta) {
  const double least = kLeastShareOfRay * ray.norm();
  const double squared_radius = ray.head<2>().squaredNorm();
  const double length =
      std::sqrt(std::max(beta * squared_radius + ray.z() * ray.z(), least * least));
  return {std::max(alpha * length + (1 - alpha) * ray.z(), least),
          alpha / length * Vector3d(beta * ray.x(), beta * ray.y(), ray.z()) +
              (1 - alpha) * Vector3d::UnitZ(),
          {length - ray.z(), alpha * squared_radius / (2 * length)}};
}

NormalizedPoint NormalizeByDepth(const Vector3d& ray, const ProjectiveDepth& depth) {
  NormalizedPoint result;
  result.point = ray.head<2>() / depth.value;
  result.derivative_by_ray = (Eigen::Matrix<double, 2, 3>::Identity() -
                              result.point * depth.derivative_by_ray.transpose()) /
                             depth.value;
  result.derivative_by_shape = -result.point * depth.derivative_by_shape.transpose() / depth.value;
  return result;
}

NormalizedPoint LongitudeAndLatitude(const Vector3d& ray) {
  const double level = std::max(std::sqrt(ray.x() * ray.x() + ray.z() * ray.z()),
                                kLeastShareOfRay * std::abs(ray.y()));
  const double slope = ray.y() / level;
  NormalizedPoint result;
  result.point = {std::atan2(ray.x(), ray.z()), std::atan2(ray.y(), level)};
  result.derivative_by_ray.row(0) = Vector3d(ray.z(), 0, -ray.x()) / (level * level);
  result.derivative_by_ray.row(1) =
      Vector3d(-slope * ray.x(), level, -slope * ray.z()) / ray.squaredNorm();
  result.derivative_by_shape.setZero();
  return result;
}

// Returns the bearing along a ray of any length, from that ray's derivatives.
Bearing BearingAlong(Vector3d ray, const Vector3d& per_u, const Vector3d& per_v) {
  const double per_length = 1 / ray.norm();
  ray *= per_length;
  return {ray, per_length * (per_u - ray * ray.dot(per_u)),
          per_length * (per_v - ray * ray.dot(per_v))};
}

// Returns the bearing of (u, v, z), where z has this derivative by u^2 + v^2.
Bearing BearingAtHeight(const Vector2d& point, double z, double slope) {
  return BearingAlong({point.x(), point.y(), z}, {1, 0, 2 * slope * point.x()},
                      {0, 1, 2 * slope * point.y()});
}

Bearing BearingByAngle(const ShapedProjection& projection, const Vector2d& point) {
  const AngularLaw law(projection);
  const double rate = std::abs(law.rate);
  const double stretch = std::abs(law.stretch);
  const double radius = std::max(point.norm(), 1e-9);
  if (rate * radius >= std::numbers::pi) return Bearing::None();
  const double sine = std::sin(rate * radius);
  const double cosine = std::cos(rate * radius);
  const Vector2d outwards = point / radius;
  const double spread = sine / radius;
  Vector3d radial;
  radial << (rate * cosine - spread) * outwards, -stretch * rate * sine;
  return BearingAlong({spread * point.x(), spread * point.y(), stretch * cosine},
                      spread * Vector3d::UnitX() + outwards.x() * radial,
                      spread * Vector3d::UnitY() + outwards.y() * radial);
}

Bearing DivisionBearing(const Vector2d& point, double k) {
  const double lift = k * point.squaredNorm();
  return lift < 1 ? BearingAtHeight(point, 1 + lift, k) : Bearing::None();
}

Bearing UnifiedBearing(const Vector2d& point, double alpha, double beta) {
  const double discriminant = 1 - (2 * alpha - 1) * beta * point.squaredNorm();
  if (!(discriminant > 0)) return Bearing::None();
  const double root = std::sqrt(discriminant);
  const double divisor = alpha * root + 1 - alpha;
  const double z = (1 - beta * alpha * alpha * point.squaredNorm()) / divisor;
  return BearingAtHeight(point, z, alpha * beta * (z * (alpha - 0.5) / root - alpha) / divisor);
}

Bearing BearingAtLongitudeAndLatitude(const Vector2d& angles) {
  const Vector3d level(std::sin(angles.x()), 0, std::cos(angles.x()));
  const double sine = std::sin(angles.y());
  const double cosine = std::cos(angles.y());
  return {cosine * level + sine * Vector3d::UnitY(), cosine * Vector3d(level.z(), 0, -level.x()),
          cosine * Vector3d::UnitY() - sine * level};
}

}  // namespace

Bearing Bearing::None() {
  const Vector3d nan = Vector3d::Constant(std::numeric_limits<double>::quiet_NaN());
  return {nan, nan, nan};
}

NormalizedPoint ShapedProjection::Normalize(const Vector3d& ray) const {
  if (kind == Projection::kPerspective) {
    NormalizedPoint result;
    result.point = ray.head<2>() / ray.z();
    const double per_z = 1 / ray.z();
    result.derivative_by_ray << per_z * Matrix2d::Identity(), -per_z * result.point;
    result.derivative_by_shape.setZero();
    return result;
  }
  if (kind == Projection::kDivision) return NormalizeByDepth(ray, DivisionDepth(ray, shape[0]));
  if (kind == Projection::kUnified)
    return NormalizeByDepth(ray, UnifiedDepth(ray, shape[0], shape[1]));
  if (kind == Projection::kEquirectangular) return LongitudeAndLatitude(ray);
  return NormalizeByAngle(*this, ray);
}

Bearing ShapedProjection::BearingOf(const Vector2d& point) const {
  if (kind == Projection::kPerspective)
    return BearingAlong({point.x(), point.y(), 1}, Vector3d::UnitX(), Vector3d::UnitY());
  if (kind == Projection::kDivision) return DivisionBearing(point, shape[0]);
  if (kind == Projection::kUnified) return UnifiedBearing(point, shape[0], shape[1]);
  if (kind == Projection::kEquirectangular) return BearingAtLongitudeAndLatitude(point);
  return BearingByAngle(*this, point);
}

}  // namespace tiepoint
