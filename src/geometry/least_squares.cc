#include "geometry/least_squares.h"

#include <ceres/tiny_solver.h>
#include <ceres/version.h>

#include <algorithm>
#include <cstdint>

namespace tiepoint {
namespace {

// TinySolver needs only J'J, J'r and the cost. So it is handed a square root of them in place of
// the Jacobian itself: a problem of fixed size with the same steps, and one instance for all
// callers.
class CompressedProblem {
 public:
  using Scalar = double;
  enum : std::uint8_t { NUM_RESIDUALS = kMostParameters + 1, NUM_PARAMETERS = kMostParameters };

  CompressedProblem(int rows, int parameters, const EvaluateFunction& evaluate)
      : evaluate_(evaluate), columns_(rows, parameters + 1) {}

  bool operator()(const double* parameters, double* residuals, double* jacobian) const {
    const Eigen::Index used = columns_.cols() - 1;
    const double cost = evaluate_(parameters, columns_.col(used).data(),
                                  jacobian != nullptr ? columns_.data() : nullptr);
    Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, 1>> short_residuals(residuals);
    short_residuals.setZero();
    if (jacobian == nullptr) {
      short_residuals[0] = std::sqrt(cost);
      return true;
    }
    const Root root = SquareRoot();
    short_residuals.head(used) = root.col(used).head(used);
    short_residuals[used] = std::sqrt(std::max(0.0, cost - short_residuals.squaredNorm()));
    Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, NUM_PARAMETERS>> short_jacobian(jacobian);
    short_jacobian.setZero();
    short_jacobian.leftCols(used) = root.leftCols(used);
    return true;
  }

 private:
  using Root = Eigen::Matrix<double, NUM_RESIDUALS, NUM_RESIDUALS>;

  // Cholesky's factor of [J r]'[J r] less its last row, with a row of zeros for each direction that
  // has no data.
  Root SquareRoot() const {
    Root root = Root::Zero();
    for (Eigen::Index i = 0; i + 1 < columns_.cols(); ++i) {
      const auto unexplained = [&](Eigen::Index j) {
        return columns_.col(i).dot(columns_.col(j)) - root.col(i).head(i).dot(root.col(j).head(i));
      };
      const double pivot = unexplained(i);
      if (!(pivot > 1e-12 * root.col(i).squaredNorm())) continue;
      root(i, i) = std::sqrt(pivot);
      for (Eigen::Index j = i + 1; j < columns_.cols(); ++j)
        root(i, j) = unexplained(j) / root(i, i);
    }
    return root;
  }

  const EvaluateFunction& evaluate_;
  mutable Eigen::MatrixXd columns_;  // The Jacobian, then the residuals.
};

}  // namespace

std::array<double, kMostParameters> Minimize(LeastSquares problem,
                                             const EvaluateFunction& evaluate) {
  ceres::TinySolver<CompressedProblem> solver;
  solver.options.max_num_iterations = problem.iterations + 1;
  solver.options.initial_trust_region_radius = 1e6;
#if CERES_VERSION_MAJOR > 2 || CERES_VERSION_MINOR > 0
  // Whatever its comment says, TinySolver takes this as an absolute change.
  solver.options.function_tolerance = problem.negligible_change * problem.rows;
#endif
  Eigen::Matrix<double, kMostParameters, 1> found =
      Eigen::Matrix<double, kMostParameters, 1>::Zero();
  solver.Solve(CompressedProblem(problem.rows, problem.parameters, evaluate), &found);
  std::array<double, kMostParameters> parameters{};
  if (found.allFinite()) std::copy_n(found.data(), kMostParameters, parameters.begin());
  return parameters;
}

}  // namespace tiepoint
