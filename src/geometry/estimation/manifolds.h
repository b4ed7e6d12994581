#pragma once

// The manifolds on which models are refined. Each is a minimal parameterisation around a starting
// model, which is at zero. ModelAtParameters() returns the model at some parameters,
// MatrixAtParameters() the matrix whose errors are measured, and DerivativesAtParameters() that
// matrix's derivative by each parameter.

#include <algorithm>
#include <cmath>
#include <limits>

#include "geometry/estimation/robust_cost.h"
#include "geometry/verifier_tuning.h"

namespace tiepoint {

// Returns the rotation about the vector's direction by, to first order, its length in radians.
inline Eigen::Matrix3d SmallRotation(const double* vector) {
  // This is Cayley's formula, which needs no square root.
  const Eigen::Vector3d v(vector);
  const double square = v.squaredNorm();
  const double scale = 2 / (4 + square);
  return (1 - scale * square) * Eigen::Matrix3d::Identity() +
         scale * (v * v.transpose() + 2 * CrossMatrix(v));
}

// Returns the rotation vector that is applied after SmallRotation(vector) when the vector changes
// by a little `change`.
inline Eigen::Vector3d SmallRotationChange(const Eigen::Vector3d& vector,
                                           const Eigen::Vector3d& change) {
  return (4 * change + 2 * vector.cross(change)) * (1 / (4 + vector.squaredNorm()));
}

// Returns CrossMatrix(vector) * matrix, in two thirds of the operations.
inline Eigen::Matrix3d CrossEachColumn(const Eigen::Vector3d& vector,
                                       const Eigen::Matrix3d& matrix) {
  Eigen::Matrix3d product;
  for (int i = 0; i < 3; ++i) product.col(i) = vector.cross(matrix.col(i));
  return product;
}

// Three parameters rotate a pose, and two move its translation over the unit sphere.
class PoseManifold {
 public:
  static constexpr int kParameterCount = 5;
  static constexpr GeometricErrorKind kErrorKind = GeometricErrorKind::kEpipolar;

  // However large the parameters, the rotation stays within `max_rotation_radians` of the start's.
  explicit PoseManifold(const Pose& start,
                        double max_rotation_radians = std::numeric_limits<double>::infinity())
      : initial_model_(start),
        inverse_max_rotation_radians_(1 / max_rotation_radians),
        first_translation_tangent_(start.translation.unitOrthogonal()),
        second_translation_tangent_(start.translation.cross(first_translation_tangent_)) {}

  Pose ModelAtParameters(const double* p) const {
    const Eigen::Vector3d rotation = RotationShrinkage(p) * Eigen::Vector3d(p);
    return {SmallRotation(rotation.data()) * initial_model_.rotation,
            (initial_model_.translation + p[3] * first_translation_tangent_ +
             p[4] * second_translation_tangent_) *
                TranslationShrinkage(p)};
  }
  Eigen::Matrix3d MatrixAtParameters(const double* p) const {
    const Pose pose = ModelAtParameters(p);
    return CrossEachColumn(pose.translation, pose.rotation);
  }
  std::array<Eigen::Matrix3d, kParameterCount> DerivativesAtParameters(const double* p) const {
    const Pose pose = ModelAtParameters(p);
    const Eigen::Matrix3d& r = pose.rotation;
    const Eigen::Vector3d& t = pose.translation;
    const double shrinkage = RotationShrinkage(p);
    const Eigen::Vector3d vector = shrinkage * Eigen::Vector3d(p);
    const Eigen::Vector3d used_share = inverse_max_rotation_radians_ * vector;
    const Eigen::RowVector3d t_in_first = t.transpose() * r;
    const auto by_rotation = [&](int axis) -> Eigen::Matrix3d {
      const Eigen::Vector3d turn = SmallRotationChange(
          vector, shrinkage * (Eigen::Vector3d::Unit(axis) - used_share[axis] * used_share));
      return turn * t_in_first - t.dot(turn) * r;
    };
    const auto by_translation = [&](const Eigen::Vector3d& tangent) {
      return CrossEachColumn(TranslationShrinkage(p) * (tangent - t.dot(tangent) * t), r);
    };
    return {by_rotation(0), by_rotation(1), by_rotation(2),
            by_translation(first_translation_tangent_),
            by_translation(second_translation_tangent_)};
  }

 private:
  // Returns the factor that keeps the rotation vector within its bound.
  double RotationShrinkage(const double* p) const {
    if (inverse_max_rotation_radians_ == 0) return 1;
    return 1 / std::sqrt(1 + (inverse_max_rotation_radians_ * Eigen::Vector3d(p)).squaredNorm());
  }
  // Returns the factor that keeps the translation on the unit sphere.
  static double TranslationShrinkage(const double* p) {
    return 1 / std::sqrt(1 + p[3] * p[3] + p[4] * p[4]);
  }

  Pose initial_model_;
  double inverse_max_rotation_radians_;
  Eigen::Vector3d first_translation_tangent_;
  Eigen::Vector3d second_translation_tangent_;
};

// A fundamental matrix is U M V', where M is 2 by 2, which keeps its rank at 2. The two columns of
// U and of V start at right angles to an epipole. Four parameters tilt them towards it, and three
// change M in the directions other than its own.
class FundamentalManifold {
 public:
  static constexpr int kParameterCount = 7;
  static constexpr GeometricErrorKind kErrorKind = GeometricErrorKind::kEpipolar;

  explicit FundamentalManifold(const Fundamental& start)
      : left_basis_(BasisEndingInNormalOfColumns(start.matrix)),
        right_basis_(BasisEndingInNormalOfColumns(start.matrix.transpose())) {
    const Eigen::Matrix2d m =
        (left_basis_.leftCols<2>().transpose() * start.matrix * right_basis_.leftCols<2>())
            .normalized();
    // As with a quaternion times 1, i, j and k, these four are orthonormal.
    core_basis_[0] = m;
    core_basis_[1] << -m(0, 1), m(0, 0), -m(1, 1), m(1, 0);
    core_basis_[2] << -m(1, 0), m(1, 1), m(0, 0), -m(0, 1);
    core_basis_[3] << -m(1, 1), -m(1, 0), m(0, 1), m(0, 0);
  }

  Fundamental ModelAtParameters(const double* p) const { return {MatrixAtParameters(p)}; }
  Eigen::Matrix3d MatrixAtParameters(const double* p) const {
    return Tilted(left_basis_, p) * Core(p) * Tilted(right_basis_, p + 2).transpose();
  }
  std::array<Eigen::Matrix3d, kParameterCount> DerivativesAtParameters(const double* p) const {
    const TwoColumns u = Tilted(left_basis_, p);
    const TwoColumns v = Tilted(right_basis_, p + 2);
    const Eigen::Matrix2d core = Core(p);
    const TwoColumns u_core = u * core;
    const TwoColumns v_core = v * core.transpose();
    return {left_basis_.col(2) * v_core.col(0).transpose(),
            left_basis_.col(2) * v_core.col(1).transpose(),
            u_core.col(0) * right_basis_.col(2).transpose(),
            u_core.col(1) * right_basis_.col(2).transpose(),
            u * core_basis_[1] * v.transpose(),
            u * core_basis_[2] * v.transpose(),
            u * core_basis_[3] * v.transpose()};
  }

 private:
  using TwoColumns = Eigen::Matrix<double, 3, 2>;

  // Returns an orthonormal basis whose last vector is at right angles to a singular matrix's
  // columns.
  static Eigen::Matrix3d BasisEndingInNormalOfColumns(const Eigen::Matrix3d& matrix) {
    Eigen::Vector3d normal = Eigen::Vector3d::Zero();
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector3d candidate = matrix.col(i).cross(matrix.col((i + 1) % 3));
      if (candidate.squaredNorm() > normal.squaredNorm()) normal = candidate;
    }
    normal.normalize();
    const Eigen::Vector3d across = normal.unitOrthogonal();
    Eigen::Matrix3d basis;
    basis << across, normal.cross(across), normal;
    return basis;
  }
  static TwoColumns Tilted(const Eigen::Matrix3d& basis, const double* tilts) {
    return basis.leftCols<2>() + basis.col(2) * Eigen::RowVector2d(tilts[0], tilts[1]);
  }
  Eigen::Matrix2d Core(const double* p) const {
    return core_basis_[0] + p[4] * core_basis_[1] + p[5] * core_basis_[2] + p[6] * core_basis_[3];
  }

  Eigen::Matrix3d left_basis_;
  Eigen::Matrix3d right_basis_;
  std::array<Eigen::Matrix2d, 4> core_basis_;
};

// A homography is multiplied by a matrix near the identity, whose last element is fixed at 1.
class HomographyManifold {
 public:
  static constexpr int kParameterCount = 8;
  static constexpr GeometricErrorKind kErrorKind = GeometricErrorKind::kTransfer;

  explicit HomographyManifold(const Homography& start)
      : initial_model_(start.matrix.normalized()) {}

  Homography ModelAtParameters(const double* p) const { return {MatrixAtParameters(p)}; }
  Eigen::Matrix3d MatrixAtParameters(const double* p) const {
    Eigen::Matrix3d change;
    change << 1 + p[0], p[1], p[2], p[3], 1 + p[4], p[5], p[6], p[7], 1;
    return change * initial_model_;
  }
  std::array<Eigen::Matrix3d, kParameterCount> DerivativesAtParameters(const double* /*p*/) const {
    std::array<Eigen::Matrix3d, kParameterCount> derivatives;
    for (int i = 0; i < kParameterCount; ++i) {
      derivatives[i].setZero();
      derivatives[i].row(i / 3) = initial_model_.row(i % 3);
    }
    return derivatives;
  }

 private:
  Eigen::Matrix3d initial_model_;
};

// Three parameters change the rotation, and one the logarithm of the focal scale.
class PureRotationManifold {
 public:
  static constexpr int kParameterCount = 4;
  static constexpr GeometricErrorKind kErrorKind = GeometricErrorKind::kTransfer;

  PureRotationManifold(const PureRotation& start, FocalScaleRange focal_scale_range)
      : initial_model_(start), focal_scale_range_(focal_scale_range) {}

  PureRotation ModelAtParameters(const double* p) const {
    return {SmallRotation(p) * initial_model_.rotation,
            std::clamp(initial_model_.focal_scale * std::exp(p[3]), focal_scale_range_.min,
                       focal_scale_range_.max)};
  }
  Eigen::Matrix3d MatrixAtParameters(const double* p) const {
    return ModelAtParameters(p).AsHomography().matrix;
  }
  std::array<Eigen::Matrix3d, kParameterCount> DerivativesAtParameters(const double* p) const {
    const PureRotation model = ModelAtParameters(p);
    const auto by_rotation = [&](int axis) {
      const Eigen::Vector3d turn =
          SmallRotationChange(Eigen::Vector3d(p), Eigen::Vector3d::Unit(axis));
      // The homography is linear in the rotation, so it takes a derivative just as well.
      const PureRotation change{CrossEachColumn(turn, model.rotation), model.focal_scale};
      return change.AsHomography().matrix;
    };
    Eigen::Matrix3d by_scale = Eigen::Matrix3d::Zero();
    const double unclamped = initial_model_.focal_scale * std::exp(p[3]);
    if (unclamped >= focal_scale_range_.min && unclamped < focal_scale_range_.max) {
      const Eigen::Matrix3d matrix = model.AsHomography().matrix;
      by_scale.col(2) = matrix.col(2);
      by_scale.row(2) -= matrix.row(2);
    }
    return {by_rotation(0), by_rotation(1), by_rotation(2), by_scale};
  }

 private:
  PureRotation initial_model_;
  FocalScaleRange focal_scale_range_;
};

// Returns the robust cost of the model at some parameters. `equations` may be null.
template <class Manifold>
double EvaluateManifold(const Manifold& manifold, const double* parameters,
                        const Correspondences& matches, double loss_scale_px,
                        NormalEquations* equations) {
  const Eigen::Matrix3d matrix = manifold.MatrixAtParameters(parameters);
  if (equations == nullptr) return RobustCost<Manifold::kErrorKind>(matrix, matches, loss_scale_px);
  return RobustCost<Manifold::kErrorKind>(matrix, manifold.DerivativesAtParameters(parameters),
                                          matches, loss_scale_px, *equations);
}

}  // namespace tiepoint
