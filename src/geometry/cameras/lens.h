#pragma once

#include <Eigen/Core>
#include <array>
#include <span>

#include "geometry/cameras/camera_model.h"

namespace tiepoint {

// The unit vector from a camera's centre towards what a pixel shows, with its derivatives by the
// pixel's x and y.
struct Bearing {
  Eigen::Vector3d ray;
  Eigen::Vector3d derivative_by_x;
  Eigen::Vector3d derivative_by_y;
};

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
  // with the index `parameters[i]`.
  ProjectedRay ProjectWithDerivatives(const Eigen::Vector3d& ray, std::span<const int> parameters,
                                      std::span<Eigen::Vector2d> by_parameter) const;

  // Returns a pixel's bearing, which is NaN if no direction projects to that pixel.
  Bearing Unproject(const Eigen::Vector2d& pixel) const;

  // Returns the matrix K, which takes bearings to undistorted pixels.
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
    kD1,
    kD2,
    kD3,
    kP1,
    kP2,
    kSx1,
    kSy1,
    kOmega,
  };
  static constexpr int kMaxParameters = 12;

  // A direction's normalised point, before any distortion.
  struct NormalizedPoint {
    Eigen::Vector2d point;
    Eigen::Matrix<double, 2, 3> derivative_by_ray;
    // This is zero for all but the FOV model.
    Eigen::Vector2d derivative_by_omega;
  };

  NormalizedPoint Normalize(const Eigen::Vector3d& ray) const;

  // Returns the derivative of the distorted point by a coefficient of the polynomial distortion.
  Eigen::Vector2d DerivativeByCoefficient(Term term, const Eigen::Vector2d& point) const;

  // Applies the polynomial distortion to a normalised point, and sets its Jacobian there.
  Eigen::Vector2d Distort(const Eigen::Vector2d& point, Eigen::Matrix2d& jacobian) const;

  // Returns the bearing of an undistorted normalised point, with its derivatives by that point.
  Bearing BearingOfNormalizedPoint(const Eigen::Vector2d& point) const;

  Projection projection_;
  std::array<Term, kMaxParameters> term_of_parameter_{};
  Eigen::Vector2d focal_px_;
  Eigen::Vector2d inverse_focal_px_;
  Eigen::Vector2d principal_point_;
  // The radial factor is a polynomial with these terms, divided by one with the next.
  std::array<double, 4> radial_numerator_coefficients_{};
  std::array<double, 3> radial_denominator_coefficients_{};
  Eigen::Vector2d tangential_coefficients_;
  Eigen::Vector2d thin_prism_coefficients_;
  // This is the field of view, in radians, of the FOV model.
  double fov_model_angle_radians_ = 0;
  bool has_no_distortion_ = false;
};

}  // namespace tiepoint
