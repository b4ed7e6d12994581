#include "geometry/estimation/residuals.h"

#include "base/cpu.h"
#include "geometry/estimation/lane_algebra.h"

namespace tiepoint {

Eigen::ArrayXd EpipolarResiduals(const Eigen::Matrix3d& matrix, const Correspondences& matches,
                                 std::span<const Eigen::Matrix3d> matrix_derivatives,
                                 double* jacobian) {
  using Doubles [[gnu::vector_size(kFloatsPerSimdVector * sizeof(double)), gnu::aligned(8)]] =
      double;
  Eigen::ArrayXd residuals(RoundUp(matches.size(), kFloatsPerSimdVector));
  const FloatMatrix3x3 floats(matrix);
  const std::vector<FloatMatrix3x3> derivatives(matrix_derivatives.begin(),
                                                matrix_derivatives.end());
  Vectorized(BestInstructionSet(), [&] {
    std::size_t row = 0;
    for (const MatchBlock& block : matches.blocks()) {
      const SampsonErrorTerms terms(floats, block);
      const Lanes per_squared_gradient = 1 / terms.SquaredGradient();
      const Lanes scale = Sqrt(block.squared_residual_weight * per_squared_gradient);
      const auto store = [&](const Lanes& values, double* column) TIEPOINT_INLINED {
        const Lanes kept = scale < INFINITY ? scale * values : 0.0f;
        *reinterpret_cast<Doubles*>(column + row) = __builtin_convertvector(kept, Doubles);
      };
      store(terms.constraint, residuals.data());
      const auto [first, second] = terms.CorrectedBearings(block, per_squared_gradient);
      const OuterProductLanes by_matrix(second, first);
      for (std::size_t i = 0; i < derivatives.size(); ++i)
        store(by_matrix.Dot(derivatives[i]), jacobian + i * residuals.size());
      row += kFloatsPerSimdVector;
    }
  });
  return residuals;
}

}  // namespace tiepoint
