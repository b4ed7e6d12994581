#include "geometry/estimation/robust_cost.h"

#include "base/cpu.h"
#include "geometry/estimation/lane_algebra.h"

namespace tiepoint {
namespace {

// The diagonal is raised by this share, so that rounding to floats leaves the Hessian positive.
constexpr double kRoundingShareOfHessian = 1e-7;
// The residuals of this many blocks are prepared before any is summed. Two short loops run faster
// than a long one, since the processor can then work on several blocks at once.
constexpr std::size_t kMatchBlocksPerBatchOfResiduals = 16;

// Eight residuals, each of which is sqrt(weight) * value. Its derivative by the model's matrix is
// sqrt(weight) * left * right'. A lane with no match has a weight of NaN.
struct ResidualLanes {
  Lanes weight;
  Lanes value;
  VectorLanes left;
  VectorLanes right;
};

// Prepares the residuals of one block after another, and sums their cost.
template <GeometricErrorKind kKind>
class RobustResiduals {
 public:
  static constexpr std::size_t kPerMatch = kKind == GeometricErrorKind::kTransfer ? 2 : 1;

  RobustResiduals(const Eigen::Matrix3d& matrix, double loss_scale_px)
      : matrix_(matrix),
        inverse_squared_loss_scale_(static_cast<float>(1 / (loss_scale_px * loss_scale_px))) {}

  // Writes `kPerMatch` elements.
  TIEPOINT_INLINE void Add(const MatchBlock& block, ResidualLanes* out) {
    if constexpr (kKind == GeometricErrorKind::kEpipolar) {
      const SampsonErrorTerms terms(matrix_, block);
      const Lanes per_squared_gradient = 1 / terms.SquaredGradient();
      out->weight =
          AddError(terms.constraint, block.squared_residual_weight * per_squared_gradient);
      out->value = terms.constraint;
      const auto [first, second] = terms.CorrectedBearings(block, per_squared_gradient);
      out->left = second;
      out->right = first;
    } else {
      const TransferErrorTerms terms(matrix_, block);
      const auto add = [&](const Lanes& error, const VectorLanes& to_pixel, ResidualLanes& one)
                           TIEPOINT_INLINED {
                             one.weight = AddError(error, block.squared_residual_weight);
                             one.value = error;
                             one.left = to_pixel + -error * block.second.ray;
                             one.right = terms.inverse_depth * block.first.ray;
                           };
      add(terms.dx, block.bearing_change_to_pixel_x, out[0]);
      add(terms.dy, block.bearing_change_to_pixel_y, out[1]);
    }
  }

  double cost() const { return Sum(costs_); }

 private:
  // Adds the errors sqrt(weight) * value, and returns their weights times w^2.
  TIEPOINT_INLINE Lanes AddError(const Lanes& value, const Lanes& weight) {
    const Lanes squared_error = value * value * weight;
    const Lanes w = 1 / (1 + squared_error * inverse_squared_loss_scale_);
    costs_ += w > 0 ? squared_error * w : 0.0f;
    return weight * w * w;
  }

  FloatMatrix3x3 matrix_;
  float inverse_squared_loss_scale_;
  Lanes costs_{};
};

// Sums the normal equations, with a partial sum in each lane.
template <std::size_t kParameterCount>
class NormalEquationSums {
 public:
  explicit NormalEquationSums(const std::array<Eigen::Matrix3d, kParameterCount>& derivatives) {
    for (std::size_t i = 0; i < kParameterCount; ++i)
      matrix_derivatives_[i] = FloatMatrix3x3(derivatives[i]);
#pragma GCC unroll 64
    for (Lanes& sum : sums_) sum = Lanes{};
  }

  TIEPOINT_INLINE void Add(const ResidualLanes& residual) {
    // Padding, and points that the lens cannot reach, are NaN throughout, and must add nothing.
    const auto valid = [&](const Lanes& values, Lanes& out)
                           TIEPOINT_INLINED { out = residual.weight > 0 ? values : 0.0f; };
    Lanes weight;
    Lanes slopes[kParameterCount + 1];
    valid(residual.weight, weight);
    valid(residual.value, slopes[kParameterCount]);
    const OuterProductLanes by_matrix(residual.left, residual.right);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kParameterCount; ++i)
      valid(by_matrix.Dot(matrix_derivatives_[i]), slopes[i]);
    Lanes* sum = sums_;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kParameterCount; ++i) {
      const Lanes weighted = weight * slopes[i];
#pragma GCC unroll 9
      for (std::size_t j = i; j <= kParameterCount; ++j) *sum++ += weighted * slopes[j];
    }
  }

  TIEPOINT_INLINE void WriteTo(NormalEquations& equations) const {
    float totals[kSumCount];
    for (std::size_t i = 0; i < kSumCount; i += kFloatsPerSimdVector)
      *reinterpret_cast<Lanes*>(totals + i) = SumsOfEight(sums_ + i);
    const float* total = totals;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < kParameterCount; ++i) {
#pragma GCC unroll 8
      for (std::size_t j = i; j < kParameterCount; ++j) equations.hessian[i][j] = *total++;
      equations.hessian[i][i] *= 1 + kRoundingShareOfHessian;
      equations.gradient[i] = *total++;
    }
  }

 private:
  static constexpr std::size_t kSumCount =
      RoundUp<std::size_t>(kParameterCount * (kParameterCount + 3) / 2, kFloatsPerSimdVector);

  // Returns the vector that has Sum(vectors[i]) in lane i.
  TIEPOINT_INLINE static Lanes SumsOfEight(const Lanes* vectors) {
    const auto add_neighbours = [](const Lanes& a, const Lanes& b, Lanes& out) TIEPOINT_INLINED {
      out = Lanes{a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]} +
            Lanes{a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]};
    };
    Lanes pairs[4];
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i)
      add_neighbours(vectors[2 * i], vectors[2 * i + 1], pairs[i]);
    Lanes a;
    Lanes b;
    add_neighbours(pairs[0], pairs[1], a);
    add_neighbours(pairs[2], pairs[3], b);
    return Lanes{a[0], a[1], a[2], a[3], b[0], b[1], b[2], b[3]} +
           Lanes{a[4], a[5], a[6], a[7], b[4], b[5], b[6], b[7]};
  }

  std::array<FloatMatrix3x3, kParameterCount> matrix_derivatives_;
  // Each row of the Hessian's upper triangle is followed by the gradient's element.
  alignas(32) Lanes sums_[kSumCount];
};

}  // namespace

template <GeometricErrorKind kKind>
double RobustCost(const Eigen::Matrix3d& matrix, const Correspondences& matches,
                  double loss_scale_px) {
  return Vectorized(BestInstructionSet(), [&] {
    RobustResiduals<kKind> residuals(matrix, loss_scale_px);
    for (const MatchBlock& block : matches.blocks()) {
      std::array<ResidualLanes, RobustResiduals<kKind>::kPerMatch> unused;
      residuals.Add(block, unused.data());
    }
    return residuals.cost();
  });
}

template <GeometricErrorKind kKind, std::size_t kParameterCount>
double RobustCost(const Eigen::Matrix3d& matrix,
                  const std::array<Eigen::Matrix3d, kParameterCount>& matrix_derivatives,
                  const Correspondences& matches, double loss_scale_px,
                  NormalEquations& equations) {
  return Vectorized(BestInstructionSet(), [&] {
    constexpr std::size_t kPerMatch = RobustResiduals<kKind>::kPerMatch;
    RobustResiduals<kKind> residuals(matrix, loss_scale_px);
    NormalEquationSums<kParameterCount> sums(matrix_derivatives);
    alignas(32) std::array<ResidualLanes, kMatchBlocksPerBatchOfResiduals * kPerMatch> batch;
    for (std::span<const MatchBlock> rest = matches.blocks(); !rest.empty();) {
      const std::size_t count = Min(rest.size(), kMatchBlocksPerBatchOfResiduals);
      for (std::size_t i = 0; i < count; ++i) residuals.Add(rest[i], &batch[i * kPerMatch]);
      for (std::size_t i = 0; i < count * kPerMatch; ++i) sums.Add(batch[i]);
      rest = rest.subspan(count);
    }
    sums.WriteTo(equations);
    return residuals.cost();
  });
}

using Eigen::Matrix3d;
using enum GeometricErrorKind;
template double RobustCost<kEpipolar>(const Matrix3d&, const Correspondences&, double);
template double RobustCost<kTransfer>(const Matrix3d&, const Correspondences&, double);
template double RobustCost<kEpipolar>(const Matrix3d&, const std::array<Matrix3d, 5>&,
                                      const Correspondences&, double, NormalEquations&);
template double RobustCost<kEpipolar>(const Matrix3d&, const std::array<Matrix3d, 7>&,
                                      const Correspondences&, double, NormalEquations&);
template double RobustCost<kTransfer>(const Matrix3d&, const std::array<Matrix3d, 4>&,
                                      const Correspondences&, double, NormalEquations&);
template double RobustCost<kTransfer>(const Matrix3d&, const std::array<Matrix3d, 8>&,
                                      const Correspondences&, double, NormalEquations&);

}  // namespace tiepoint
