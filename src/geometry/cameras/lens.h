#pragma once

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <span>

#include "geometry/cameras/projection.h"

namespace tiepoint {

// The pixel that shows a direction, with its derivatives by that direction.
struct ProjectedRay {
  Eigen::Vector2d pixel;
  Eigen::Matrix<double, 2, 3> derivative_by_ray;
};

// Maps between a camera's pixels and its bearings. Every camera model is treated as one projection
// followed by one polynomial distortion, with zeros for the terms that it lacks.
class Lens {
 public:
  // Throws if the camera's model or parameters cannot be used.
  explicit Lens(const Camera& camera);

  // Returns the pixel that shows a direction in the camera's frame, which need not have unit
  // length.
  Eigen::Vector2d Project(const Eigen::Vector3d& ray) const;

  // Does the same, and sets `by_parameter[i]` to the pixel's derivative by the camera's parameter
  // with the index `parameters[i]`. A spherical camera has no parameter to ask for.
  ProjectedRay ProjectWithDerivatives(const Eigen::Vector3d& ray, std::span<const int> parameters,
                                      std::span<Eigen::Vector2d> by_parameter) const;

  // Returns a pixel's bearing, which is NaN if no direction projects to that pixel.
  Bearing Unproject(const Eigen::Vector2d& pixel) const;

  // Returns `pixel - from`. In a spherical image that goes across the seam if it is shorter.
  Eigen::Vector2d Offset(const Eigen::Vector2d& pixel, const Eigen::Vector2d& from) const {
    Eigen::Vector2d offset = pixel - from;
    if (period_px_ > 0) offset.x() = std::remainder(offset.x(), period_px_);
    return offset;
  }

  // Returns the matrix K, which takes bearings to undistorted pixels. That of a spherical camera is
  // a pinhole's with the same pixels per radian.
  Eigen::Matrix3d Intrinsics() const;

 private:
  // The terms of the general model. Each parameter of a camera model is one of them.
  enum class Term : std::uint8_t {
    kF,
    kFx,
    kFy,
    kCx,
    kCy,
    kK1,
    kK2,
    kK3,
    kK4,
    kK5,
    kK6,
    kD1,
    kD2,
    kD3,
    kP1,
    kP2,
    kSx1,
    kSy1,
    kSx2,
    kSy2,
    kFirstShape,
    kSecondShape,
  };
  static constexpr int kMaxParameters = 16;

  // A radial factor and its derivative by the squared radius.
  struct RadialFactor {
    double value;
    double slope;
  };

  RadialFactor RadialFactorAt(double squared_radius) const;

  // Returns the tangential and thin-prism terms at a point, and sets their Jacobian.
  Eigen::Vector2d Decentring(const Eigen::Vector2d& point, Eigen::Matrix2d& jacobian) const;

  // Returns the derivative of the distorted point by a coefficient of the polynomial distortion.
  Eigen::Vector2d DerivativeByCoefficient(Term term, const Eigen::Vector2d& point) const;

  // Applies the polynomial distortion to a normalised point, and sets its Jacobian there.
  Eigen::Vector2d Distort(const Eigen::Vector2d& point, Eigen::Matrix2d& jacobian) const;

  ShapedProjection projection_;
  std::array<Term, kMaxParameters> term_of_parameter_{};
  Eigen::Vector2d focal_px_;
  Eigen::Vector2d inverse_focal_px_;
  Eigen::Vector2d principal_point_;
  // The radial factor is a polynomial with these terms, divided by one with the next.
  std::array<double, 6> radial_numerator_coefficients_{};
  std::array<double, 3> radial_denominator_coefficients_{};
  Eigen::Vector2d tangential_coefficients_;
  Eigen::Vector2d thin_prism_coefficients_;
  Eigen::Vector2d quartic_thin_prism_coefficients_;
  // This is the width of a spherical image, after which it repeats, and 0 for any other.
  double period_px_ = 0;
  // This is true if the tangential and thin-prism terms act on the radially distorted point.
  bool decentres_after_radial_distortion_ = false;
  bool has_no_distortion_ = false;
};

}  // namespace tiepoint
