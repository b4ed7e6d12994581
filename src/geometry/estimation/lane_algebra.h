#pragma once

// Computes the errors of eight matches at once, in pixels.
//
// The epipolar error is Sampson's, with the derivatives of the bearings by their pixels in place of
// a pinhole's (Terekhov and Larsson, "Tangent Sampson error", 2023). So one threshold means the
// same at the rim of a fisheye as in the middle of a long lens.

#include "geometry/estimation/correspondences.h"

namespace tiepoint {

// A 3x3 matrix of floats in row-major order, which keeps Eigen's types out of vectorised loops.
struct FloatMatrix3x3 {
  explicit FloatMatrix3x3(const Eigen::Matrix3d& matrix) {
    for (int i = 0; i < 9; ++i) m[i] = static_cast<float>(matrix(i / 3, i % 3));
  }
  FloatMatrix3x3() = default;

  std::array<float, 9> m;
};

TIEPOINT_INLINE Lanes Dot(const VectorLanes& a, const VectorLanes& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

TIEPOINT_INLINE VectorLanes Cross(const VectorLanes& a, const VectorLanes& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

TIEPOINT_INLINE VectorLanes operator*(const Lanes& s, const VectorLanes& v) {
  return {s * v.x, s * v.y, s * v.z};
}

TIEPOINT_INLINE VectorLanes operator+(const VectorLanes& a, const VectorLanes& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

TIEPOINT_INLINE VectorLanes operator*(const FloatMatrix3x3& a, const VectorLanes& v) {
  const auto& m = a.m;
  return {m[0] * v.x + m[1] * v.y + m[2] * v.z, m[3] * v.x + m[4] * v.y + m[5] * v.z,
          m[6] * v.x + m[7] * v.y + m[8] * v.z};
}

TIEPOINT_INLINE VectorLanes operator*(const VectorLanes& v, const FloatMatrix3x3& a) {
  const auto& m = a.m;
  return {m[0] * v.x + m[3] * v.y + m[6] * v.z, m[1] * v.x + m[4] * v.y + m[7] * v.z,
          m[2] * v.x + m[5] * v.y + m[8] * v.z};
}

// Eight matrices of the form left * right'.
struct OuterProductLanes {
  TIEPOINT_INLINE OuterProductLanes(const VectorLanes& left, const VectorLanes& right)
      : top(left.x * right), middle(left.y * right), bottom(left.z * right) {}

  // Returns the Frobenius inner products with one matrix.
  TIEPOINT_INLINE Lanes Dot(const FloatMatrix3x3& matrix) const {
    const auto& m = matrix.m;
    return m[0] * top.x + m[1] * top.y + m[2] * top.z + m[3] * middle.x + m[4] * middle.y +
           m[5] * middle.z + m[6] * bottom.x + m[7] * bottom.y + m[8] * bottom.z;
  }

  VectorLanes top;
  VectorLanes middle;
  VectorLanes bottom;
};

// The value of the epipolar constraint, second' * matrix * first, and its derivatives by the four
// pixel coordinates.
struct SampsonErrorTerms {
  TIEPOINT_INLINE SampsonErrorTerms(const FloatMatrix3x3& matrix, const MatchBlock& block) {
    const VectorLanes in_second = matrix * block.first.ray;
    const VectorLanes in_first = block.second.ray * matrix;
    constraint = Dot(block.second.ray, in_second);
    derivative_by_x1 = Dot(block.first.derivative_by_x, in_first);
    derivative_by_y1 = Dot(block.first.derivative_by_y, in_first);
    derivative_by_x2 = Dot(block.second.derivative_by_x, in_second);
    derivative_by_y2 = Dot(block.second.derivative_by_y, in_second);
  }

  TIEPOINT_INLINE Lanes SquaredGradient() const {
    return derivative_by_x1 * derivative_by_x1 + derivative_by_y1 * derivative_by_y1 +
           derivative_by_x2 * derivative_by_x2 + derivative_by_y2 * derivative_by_y2;
  }
  TIEPOINT_INLINE Lanes SquaredError() const { return constraint * constraint / SquaredGradient(); }

  // Returns both bearings after the least motion in pixels that meets the constraint, to first
  // order. The error's derivative by the matrix is second * first' over the gradient's length.
  TIEPOINT_INLINE std::array<VectorLanes, 2> CorrectedBearings(
      const MatchBlock& block, const Lanes& per_squared_gradient) const {
    const Lanes step = -constraint * per_squared_gradient;
    return {block.first.ray + step * derivative_by_x1 * block.first.derivative_by_x +
                step * derivative_by_y1 * block.first.derivative_by_y,
            block.second.ray + step * derivative_by_x2 * block.second.derivative_by_x +
                step * derivative_by_y2 * block.second.derivative_by_y};
  }

  Lanes constraint;
  Lanes derivative_by_x1;
  Lanes derivative_by_y1;
  Lanes derivative_by_x2;
  Lanes derivative_by_y2;
};

// The offset (dx, dy), in pixels, from the second point to where a homography puts the first.
struct TransferErrorTerms {
  TIEPOINT_INLINE TransferErrorTerms(const FloatMatrix3x3& matrix, const MatchBlock& block) {
    const VectorLanes moved = matrix * block.first.ray;
    inverse_depth = 1.0f / Dot(moved, block.second.ray);
    dx = Dot(moved, block.bearing_change_to_pixel_x) * inverse_depth;
    dy = Dot(moved, block.bearing_change_to_pixel_y) * inverse_depth;
  }

  // This is negative if the transferred bearing points away from the second one.
  Lanes inverse_depth;
  Lanes dx;
  Lanes dy;
};

}  // namespace tiepoint
