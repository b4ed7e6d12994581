// A projection takes a bearing to a normalised point p = (u, v). With s = u^2 + v^2, its pixel is
//
//   focal * (radial(p) + decentring(p)) + centre,   where
//   radial(p) = p (1 + k1 s + ... + k6 s^6) / (1 + d1 s + d2 s^2 + d3 s^3),
//   decentring(p) = 2 (q . p) p + s q + s (sx1, sy1) + s^2 (sx2, sy2),   and q = (p2, p1).
//
// RAD_TAN_THIN_PRISM_FISHEYE has decentring(radial(p)) instead. These are the formulas of COLMAP's
// camera models. The distortion is inverted by Newton's method.

#include "geometry/cameras/lens.h"

#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "base/fail.h"

namespace tiepoint {
namespace {

using Eigen::Matrix2d;
using Eigen::Vector2d;
using Eigen::Vector3d;

constexpr int kMaxUndistortionNewtonSteps = 50;
constexpr double kUndistortionSquaredTolerance = 1e-18;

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
  if (IsSpherical(camera.model)) {
    period_px_ = camera.params[0];
    focal_px_ = Vector2d(period_px_ / 2, camera.params[1]) / std::numbers::pi;
    principal_point_ = Vector2d(period_px_, camera.params[1]) / 2;
  } else {
    focal_px_ = info.FocalCount() == 1 ? Vector2d::Constant(read("f", kF))
                                       : Vector2d(read("fx", kFx), read("fy", kFy));
    principal_point_ = {read("cx", kCx), read("cy", kCy)};
  }
  radial_numerator_coefficients_ = {read("k1", kK1), read("k2", kK2), read("k3", kK3),
                                    read("k4", kK4), read("k5", kK5), read("k6", kK6)};
  radial_denominator_coefficients_ = {read("d1", kD1), read("d2", kD2), read("d3", kD3)};
  tangential_coefficients_ = {read("p1", kP1), read("p2", kP2)};
  thin_prism_coefficients_ = {read("sx1", kSx1), read("sy1", kSy1)};
  quartic_thin_prism_coefficients_ = {read("sx2", kSx2), read("sy2", kSy2)};
  decentres_after_radial_distortion_ = camera.model == CameraModel::kRadTanThinPrismFisheye;
  // A model has at most one of the three, and the others read as zero.
  projection_.shape = {
      read("omega", kFirstShape) + read("k", kFirstShape) + read("alpha", kFirstShape),
      read("beta", kSecondShape)};
  inverse_focal_px_ = focal_px_.cwiseInverse();
  has_no_distortion_ =
      radial_numerator_coefficients_ == decltype(radial_numerator_coefficients_){} &&
      radial_denominator_coefficients_ == decltype(radial_denominator_coefficients_){} &&
      tangential_coefficients_.isZero(0) && thin_prism_coefficients_.isZero(0) &&
      quartic_thin_prism_coefficients_.isZero(0);
  const bool is_pinhole =
      info.projection == Projection::kFieldOfView && std::abs(projection_.shape[0]) < 1e-6;
  projection_.kind = is_pinhole ? Projection::kPerspective : info.projection;
}

Lens::RadialFactor Lens::RadialFactorAt(double squared_radius) const {
  const double s = squared_radius;
  const auto& [k1, k2, k3, k4, k5, k6] = radial_numerator_coefficients_;
  const auto& [d1, d2, d3] = radial_denominator_coefficients_;
  const double per_divisor = 1 / (1 + s * (d1 + s * (d2 + s * d3)));
  double high = k4;
  double high_slope = 4 * k4;
  // Only one model has the last two terms, and the others should not pay for them.
  if (decentres_after_radial_distortion_) {
    high += s * (k5 + s * k6);
    high_slope += s * (5 * k5 + s * 6 * k6);
  }
  const double factor = (1 + s * (k1 + s * (k2 + s * (k3 + s * high)))) * per_divisor;
  return {factor, per_divisor * (k1 + s * (2 * k2 + s * (3 * k3 + s * high_slope)) -
                                 factor * (d1 + s * (2 * d2 + s * 3 * d3)))};
}

Vector2d Lens::Decentring(const Vector2d& point, Matrix2d& jacobian) const {
  const double s = point.squaredNorm();
  const Vector2d q = tangential_coefficients_.reverse();
  const Vector2d shift = q + thin_prism_coefficients_ + s * quartic_thin_prism_coefficients_;
  jacobian = 2 * (q.dot(point) * Matrix2d::Identity() + point * q.transpose() +
                  (shift + s * quartic_thin_prism_coefficients_) * point.transpose());
  return 2 * q.dot(point) * point + s * shift;
}

Vector2d Lens::Distort(const Vector2d& point, Matrix2d& jacobian) const {
  const double s = point.squaredNorm();
  const auto [factor, slope] = RadialFactorAt(s);
  if (decentres_after_radial_distortion_) {
    const Vector2d shift = Decentring(factor * point, jacobian);
    jacobian = (Matrix2d::Identity() + jacobian) *
               (factor * Matrix2d::Identity() + 2 * slope * point * point.transpose());
    return factor * point + shift;
  }
  // This is the sum of the radial part and Decentring(), with their common factors taken out.
  const Vector2d q = tangential_coefficients_.reverse();
  const double scale = factor + 2 * q.dot(point);
  const Vector2d shift = q + thin_prism_coefficients_;
  jacobian = scale * Matrix2d::Identity() + 2 * point * (slope * point + q).transpose() +
             2 * shift * point.transpose();
  return scale * point + s * shift;
}

Vector2d Lens::DerivativeByCoefficient(Term term, const Vector2d& point) const {
  const double s = point.squaredNorm();
  const Vector2d decentred =
      decentres_after_radial_distortion_ ? RadialFactorAt(s).value * point : point;
  const double t = decentred.squaredNorm();
  if (term == Term::kP1) return 2 * decentred.y() * decentred + Vector2d(0, t);
  if (term == Term::kP2) return 2 * decentred.x() * decentred + Vector2d(t, 0);
  if (term == Term::kSx1) return {t, 0};
  if (term == Term::kSy1) return {0, t};
  if (term == Term::kSx2) return {t * t, 0};
  if (term == Term::kSy2) return {0, t * t};
  const auto& [d1, d2, d3] = radial_denominator_coefficients_;
  const double per_divisor = 1 / (1 + s * (d1 + s * (d2 + s * d3)));
  const auto power_from = [&](Term first) {
    double power = s;
    for (int i = static_cast<int>(first); i < static_cast<int>(term); ++i) power *= s;
    return power;
  };
  if (term >= Term::kD1)
    return -power_from(Term::kD1) * RadialFactorAt(s).value * per_divisor * point;
  Vector2d radial = power_from(Term::kK1) * per_divisor * point;
  if (!decentres_after_radial_distortion_) return radial;
  Matrix2d jacobian;
  Decentring(decentred, jacobian);
  return radial + jacobian * radial;
}

Vector2d Lens::Project(const Vector3d& ray) const {
  const Vector2d point = projection_.kind == Projection::kPerspective
                             ? ray.head<2>() / ray.z()
                             : projection_.Normalize(ray).point;
  Matrix2d unused;
  return Distort(point, unused).cwiseProduct(focal_px_) + principal_point_;
}

ProjectedRay Lens::ProjectWithDerivatives(const Vector3d& ray, std::span<const int> parameters,
                                          std::span<Vector2d> by_parameter) const {
  const NormalizedPoint normalized = projection_.Normalize(ray);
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
      case Term::kFirstShape:
        return by_point * normalized.derivative_by_shape.col(0);
      case Term::kSecondShape:
        return by_point * normalized.derivative_by_shape.col(1);
      default:
        return DerivativeByCoefficient(term, normalized.point).cwiseProduct(focal_px_);
    }
  };
  for (std::size_t i = 0; i < parameters.size(); ++i)
    by_parameter[i] = derivative_by(term_of_parameter_[parameters[i]]);
  return {distorted.cwiseProduct(focal_px_) + principal_point_,
          by_point * normalized.derivative_by_ray};
}

Bearing Lens::Unproject(const Vector2d& pixel) const {
  const Vector2d distorted = (pixel - principal_point_).cwiseProduct(inverse_focal_px_);
  if (has_no_distortion_) {
    const Bearing at = projection_.BearingOf(distorted);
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
      const Bearing at = projection_.BearingOf(point);
      return {at.ray,
              (at.derivative_by_x * inverse(0, 0) + at.derivative_by_y * inverse(1, 0)) *
                  inverse_focal_px_.x(),
              (at.derivative_by_x * inverse(0, 1) + at.derivative_by_y * inverse(1, 1)) *
                  inverse_focal_px_.y()};
    }
    point -= inverse * error;
  }
  return Bearing::None();
}

Eigen::Matrix3d Lens::Intrinsics() const {
  Eigen::Matrix3d k;
  k << focal_px_.x(), 0, principal_point_.x(), 0, focal_px_.y(), principal_point_.y(), 0, 0, 1;
  return k;
}

}  // namespace tiepoint
