// A projection takes a bearing to a normalised point p = (u, v). With s = u^2 + v^2, its pixel is
//
//   focal * (p (1 + k1 s + k2 s^2 + k3 s^3 + k4 s^4) / (1 + d1 s + d2 s^2 + d3 s^3)
//            + 2 (q . p) p + s q + s (sx1, sy1)) + centre,   where q = (p2, p1).
//
// These are the formulas of COLMAP's camera models. The distortion is inverted by Newton's method.

#include "geometry/cameras/lens.h"

#include <Eigen/LU>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/fail.h"

namespace tiepoint {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Eigen::Vector3d;

constexpr int kMaxUndistortionNewtonSteps = 50;
constexpr double kUndistortionSquaredTolerance = 1e-18;

Bearing NanBearing() {
  const Vector3d nan = Vector3d::Constant(std::numeric_limits<double>::quiet_NaN());
  return {nan, nan, nan};
}

}  // namespace

Lens::Lens(const Camera& camera) {
  const CameraModelInfo& info = InfoOf(camera.model);
  if (const std::string problem = WhyCameraParametersAreInvalid(camera.model, camera.params);
      !problem.empty()) {
    Fail("bad camera parameters: {}", problem);
  }
  const auto read = [&](std::string_view name, Term term) {
    const int index = info.IndexOf(name);
    if (index < 0) return 0.0;
    term_of_parameter_.at(index) = term;
    return camera.params[index];
  };
  using enum Term;
  focal_px_ = info.FocalCount() == 1 ? Vector2d::Constant(read("f", kF))
                                     : Vector2d(read("fx", kFx), read("fy", kFy));
  principal_point_ = {read("cx", kCx), read("cy", kCy)};
  radial_numerator_coefficients_ = {read("k1", kK1), read("k2", kK2), read("k3", kK3),
                                    read("k4", kK4)};
  radial_denominator_coefficients_ = {read("d1", kD1), read("d2", kD2), read("d3", kD3)};
  tangential_coefficients_ = {read("p1", kP1), read("p2", kP2)};
  thin_prism_coefficients_ = {read("sx1", kSx1), read("sy1", kSy1)};
  fov_model_angle_radians_ = read("omega", kOmega);
  inverse_focal_px_ = focal_px_.cwiseInverse();
  has_no_distortion_ =
      radial_numerator_coefficients_ == decltype(radial_numerator_coefficients_){} &&
      radial_denominator_coefficients_ == decltype(radial_denominator_coefficients_){} &&
      tangential_coefficients_.isZero(0) && thin_prism_coefficients_.isZero(0);
  const bool is_pinhole =
      info.projection == Projection::kFieldOfView && std::abs(fov_model_angle_radians_) < 1e-6;
  projection_ = is_pinhole ? Projection::kPerspective : info.projection;
}

Vector2d Lens::Distort(const Vector2d& point, Matrix2d& jacobian) const {
  const double u = point.x();
  const double v = point.y();
  const double s = u * u + v * v;
  const auto& [k1, k2, k3, k4] = radial_numerator_coefficients_;
  const auto& [d1, d2, d3] = radial_denominator_coefficients_;
  const double per_divisor = 1 / (1 + s * (d1 + s * (d2 + s * d3)));
  const double factor = (1 + s * (k1 + s * (k2 + s * (k3 + s * k4)))) * per_divisor;
  const double slope = per_divisor * (k1 + s * (2 * k2 + s * (3 * k3 + s * 4 * k4)) -
                                      factor * (d1 + s * (2 * d2 + s * 3 * d3)));
  // The tangential terms are 2 (q . point) point + s q.
  const Vector2d q(tangential_coefficients_.y(), tangential_coefficients_.x());
  const double scale = factor + 2 * q.dot(point);
  const Vector2d shift = q + thin_prism_coefficients_;
  jacobian = scale * Matrix2d::Identity() + 2 * point * (slope * point + q).transpose() +
             2 * shift * point.transpose();
  return scale * point + s * shift;
}

Lens::NormalizedPoint Lens::Normalize(const Vector3d& ray) const {
  NormalizedPoint result;
  result.derivative_by_omega.setZero();
  if (projection_ == Projection::kPerspective) {
    result.point = ray.head<2>() / ray.z();
    const double per_z = 1 / ray.z();
    result.derivative_by_ray << per_z * Matrix2d::Identity(), -per_z * result.point;
    return result;
  }
  // Both other projections have the radius atan2(stretch * off_axis, z) / rate.
  const bool equidistant = projection_ == Projection::kEquidistant;
  const double rate = equidistant ? 1 : fov_model_angle_radians_;
  const double stretch = equidistant ? 1 : 2 * std::tan(rate / 2);
  const double off_axis = std::max(ray.head<2>().norm(), 1e-12 * std::abs(ray.z()));
  const double radius = std::atan2(stretch * off_axis, ray.z()) / rate;
  const double per_hypotenuse = 1 / (rate * (std::pow(stretch * off_axis, 2) + ray.z() * ray.z()));
  const double spread = radius / off_axis;
  const Vector2d outwards = ray.head<2>() / off_axis;
  result.point = spread * ray.head<2>();
  result.derivative_by_ray << spread * Matrix2d::Identity() +
                                  (stretch * ray.z() * per_hypotenuse - spread) * outwards *
                                      outwards.transpose(),
      -stretch * off_axis * per_hypotenuse * outwards;
  if (!equidistant) {
    const double stretch_by_omega = 1 + stretch * stretch / 4;
    result.derivative_by_omega =
        (stretch_by_omega * off_axis * ray.z() * per_hypotenuse - radius / rate) * outwards;
  }
  return result;
}

Vector2d Lens::DerivativeByCoefficient(Term term, const Vector2d& point) const {
  const double s = point.squaredNorm();
  if (term == Term::kP1) return 2 * point.y() * point + Vector2d(0, s);
  if (term == Term::kP2) return 2 * point.x() * point + Vector2d(s, 0);
  if (term == Term::kSx1) return {s, 0};
  if (term == Term::kSy1) return {0, s};
  const auto& [k1, k2, k3, k4] = radial_numerator_coefficients_;
  const auto& [d1, d2, d3] = radial_denominator_coefficients_;
  const double per_divisor = 1 / (1 + s * (d1 + s * (d2 + s * d3)));
  const std::array<double, 4> powers{s, s * s, s * s * s, s * s * s * s};
  const auto power_from = [&](Term first) {
    return powers[static_cast<int>(term) - static_cast<int>(first)];
  };
  if (term < Term::kD1) return power_from(Term::kK1) * per_divisor * point;
  const double factor = (1 + s * (k1 + s * (k2 + s * (k3 + s * k4)))) * per_divisor;
  return -power_from(Term::kD1) * factor * per_divisor * point;
}

Vector2d Lens::Project(const Vector3d& ray) const {
  const Vector2d point =
      projection_ == Projection::kPerspective ? ray.head<2>() / ray.z() : Normalize(ray).point;
  Matrix2d unused;
  return Distort(point, unused).cwiseProduct(focal_px_) + principal_point_;
}

ProjectedRay Lens::ProjectWithDerivatives(const Vector3d& ray, std::span<const int> parameters,
                                          std::span<Vector2d> by_parameter) const {
  const NormalizedPoint normalized = Normalize(ray);
  Matrix2d by_point;
  const Vector2d distorted = Distort(normalized.point, by_point);
  by_point = focal_px_.asDiagonal() * by_point;
  const auto derivative_by = [&](Term term) -> Vector2d {
    switch (term) {
      case Term::kF:
        return {distorted.x(), distorted.y()};
      case Term::kFx:
        return {distorted.x(), 0};
      case Term::kFy:
        return {0, distorted.y()};
      case Term::kCx:
        return Vector2d::UnitX();
      case Term::kCy:
        return Vector2d::UnitY();
      case Term::kOmega:
        return by_point * normalized.derivative_by_omega;
      default:
        return DerivativeByCoefficient(term, normalized.point).cwiseProduct(focal_px_);
    }
  };
  for (std::size_t i = 0; i < parameters.size(); ++i)
    by_parameter[i] = derivative_by(term_of_parameter_[parameters[i]]);
  return {distorted.cwiseProduct(focal_px_) + principal_point_,
          by_point * normalized.derivative_by_ray};
}

Bearing Lens::BearingOfNormalizedPoint(const Vector2d& point) const {
  Vector3d ray(point.x(), point.y(), 1);
  Vector3d per_u = Vector3d::UnitX();
  Vector3d per_v = Vector3d::UnitY();
  if (projection_ != Projection::kPerspective) {
    // The equidistant and FOV projections both turn the bearing by `rate` radians per unit of
    // radius. The FOV projection then stretches z.
    const bool equidistant = projection_ == Projection::kEquidistant;
    const double rate = equidistant ? 1 : std::abs(fov_model_angle_radians_);
    const double stretch = equidistant ? 1 : 2 * std::tan(rate / 2);
    const double radius = std::max(point.norm(), 1e-9);
    if (rate * radius >= std::numbers::pi) return NanBearing();
    const double sine = std::sin(rate * radius);
    const double cosine = std::cos(rate * radius);
    const Vector2d outwards = point / radius;
    const double spread = sine / radius;
    ray << spread * point, stretch * cosine;
    Vector3d radial;
    radial << (rate * cosine - spread) * outwards, -stretch * rate * sine;
    per_u = spread * per_u + outwards.x() * radial;
    per_v = spread * per_v + outwards.y() * radial;
  }
  const double per_length = 1 / ray.norm();
  ray *= per_length;
  return {ray, per_length * (per_u - ray * ray.dot(per_u)),
          per_length * (per_v - ray * ray.dot(per_v))};
}

Bearing Lens::Unproject(const Vector2d& pixel) const {
  const Vector2d distorted = (pixel - principal_point_).cwiseProduct(inverse_focal_px_);
  if (has_no_distortion_) {
    const Bearing at = BearingOfNormalizedPoint(distorted);
    return {at.ray, at.derivative_by_x * inverse_focal_px_.x(),
            at.derivative_by_y * inverse_focal_px_.y()};
  }
  Vector2d point = distorted;
  for (int step = 0; step < kMaxUndistortionNewtonSteps; ++step) {
    Matrix2d jacobian;
    const Vector2d error = Distort(point, jacobian) - distorted;
    // Past the radius at which the polynomial folds back, start again from nearer the centre.
    if (!(jacobian.determinant() > 0 && jacobian.trace() > 0)) {
      point *= 0.7;
      continue;
    }
    const Matrix2d inverse = jacobian.inverse();
    if (error.squaredNorm() < kUndistortionSquaredTolerance) {
      const Bearing at = BearingOfNormalizedPoint(point);
      return {at.ray,
              (at.derivative_by_x * inverse(0, 0) + at.derivative_by_y * inverse(1, 0)) *
                  inverse_focal_px_.x(),
              (at.derivative_by_x * inverse(0, 1) + at.derivative_by_y * inverse(1, 1)) *
                  inverse_focal_px_.y()};
    }
    point -= inverse * error;
  }
  return NanBearing();
}

Eigen::Matrix3d Lens::Intrinsics() const {
  Eigen::Matrix3d k;
  k << focal_px_.x(), 0, principal_point_.x(), 0, focal_px_.y(), principal_point_.y(), 0, 0, 1;
  return k;
}

}  // namespace tiepoint
