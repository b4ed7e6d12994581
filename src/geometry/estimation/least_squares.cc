// Eigen would multiply the matrices of eight parameters by its method for large ones.
#define EIGEN_GEMM_TO_COEFFBASED_THRESHOLD 32
#include "geometry/estimation/least_squares.h"

#include <ceres/tiny_solver.h>
#include <ceres/version.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/cpu.h"

namespace tiepoint {
namespace {

// Factors a symmetric matrix as U' D U, where U has ones on its diagonal. It has the interface that
// TinySolver expects, and is several times as fast as Eigen's at these sizes.
template <int kSize>
class UnrolledCholesky {
 public:
  using Vector = Eigen::Matrix<double, kSize, 1>;

  // Reads the upper triangle. A direction that has no data gets zero in every solution.
  template <class Matrix>
  void compute(const Matrix& matrix) {
    std::array<std::array<double, kSize>, kSize> scaled;
#pragma GCC unroll 8
    for (int i = 0; i < kSize; ++i) {
#pragma GCC unroll 8
      for (int j = i; j < kSize; ++j) {
        double rest = matrix(i, j);
#pragma GCC unroll 8
        for (int k = 0; k < i; ++k) rest -= scaled[k][i] * upper_[k][j];
        scaled[i][j] = rest;
      }
      const bool has_data = scaled[i][i] > 1e-12 * matrix(i, i);
      inverse_pivots_[i] = has_data ? 1 / scaled[i][i] : 0;
#pragma GCC unroll 8
      for (int j = i; j < kSize; ++j) upper_[i][j] = scaled[i][j] * inverse_pivots_[i];
    }
  }

  Vector solve(const Vector& right) const {
    Vector x = SolveLowerTriangle(right.data());
#pragma GCC unroll 8
    for (int i = kSize - 1; i >= 0; --i) {
      x[i] *= inverse_pivots_[i];
#pragma GCC unroll 8
      for (int j = kSize - 1; j > i; --j) x[i] -= upper_[i][j] * x[j];
    }
    return x;
  }

  // Fills a Jacobian J and residuals r for which J'J is the matrix and J'r the gradient. Only the
  // upper triangle of J is written.
  template <class Jacobian>
  void WriteSquareRoot(const double* gradient, Jacobian& jacobian, double* residuals) const {
    const Vector reduced = SolveLowerTriangle(gradient);
#pragma GCC unroll 8
    for (int i = 0; i < kSize; ++i) {
      const double inverse_root = std::sqrt(inverse_pivots_[i]);
      const double root = inverse_root > 0 ? 1 / inverse_root : 0;
      residuals[i] = reduced[i] * inverse_root;
#pragma GCC unroll 8
      for (int j = i; j < kSize; ++j) jacobian(i, j) = root * upper_[i][j];
    }
  }

 private:
  Vector SolveLowerTriangle(const double* right) const {
    Vector x;
#pragma GCC unroll 8
    for (int i = 0; i < kSize; ++i) {
      x[i] = right[i];
#pragma GCC unroll 8
      for (int k = 0; k < i; ++k) x[i] -= upper_[k][i] * x[k];
    }
    return x;
  }

  std::array<std::array<double, kSize>, kSize> upper_{};
  std::array<double, kSize> inverse_pivots_{};
};

// TinySolver wants residuals and a Jacobian. It is handed a square root of the normal equations,
// and one more residual that makes up the cost: a problem of fixed size with the same steps.
template <int kSize>
class CompressedLeastSquaresProblem {
 public:
  using Scalar = double;
  enum : std::uint8_t { NUM_RESIDUALS = kSize + 1, NUM_PARAMETERS = kSize };

  CompressedLeastSquaresProblem(LeastSquaresProblem problem, const CostFunction& evaluate)
      : evaluate_(evaluate), iterations_left_(problem.max_iterations) {}

  bool operator()(const double* parameters, double* residuals, double* jacobian) const {
    Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, 1>> short_residuals(residuals);
    short_residuals.setZero();
    if (jacobian == nullptr) {
      --iterations_left_;
      short_residuals[0] = std::sqrt(evaluate_(parameters, nullptr));
      return true;
    }
    // TinySolver asks for derivatives even after its last step, and they would go unused.
    if (iterations_left_ <= 0) return false;
    const double cost = evaluate_(parameters, &equations_);
    cholesky_.compute([&](int row, int column) { return equations_.hessian[row][column]; });
    Eigen::Map<Eigen::Matrix<double, NUM_RESIDUALS, kSize>> root(jacobian);
    root.setZero();
    cholesky_.WriteSquareRoot(equations_.gradient.data(), root, residuals);
    short_residuals[kSize] = std::sqrt(std::max(0.0, cost - short_residuals.squaredNorm()));
    return true;
  }

 private:
  const CostFunction& evaluate_;
  mutable int iterations_left_;
  mutable NormalEquations equations_;
  mutable UnrolledCholesky<kSize> cholesky_;
};

template <int kSize>
LeastSquaresVector MinimizeWithFixedParameterCount(LeastSquaresProblem problem,
                                                   const CostFunction& evaluate) {
  return Vectorized(BestInstructionSet(), [&] {
    ceres::TinySolver<CompressedLeastSquaresProblem<kSize>, UnrolledCholesky<kSize>> solver;
    solver.options.max_num_iterations = problem.max_iterations + 1;
    solver.options.initial_trust_region_radius = 1e6;
#if CERES_VERSION_MAJOR > 2 || CERES_VERSION_MINOR > 0
    // Whatever its comment says, TinySolver takes this as an absolute change.
    solver.options.function_tolerance = problem.cost_change_tolerance;
#endif
    Eigen::Matrix<double, kSize, 1> found = Eigen::Matrix<double, kSize, 1>::Zero();
    solver.Solve(CompressedLeastSquaresProblem<kSize>(problem, evaluate), &found);
    LeastSquaresVector parameters{};
    if (found.allFinite()) std::copy_n(found.data(), kSize, parameters.begin());
    return parameters;
  });
}

}  // namespace

LeastSquaresVector MinimizeLeastSquares(LeastSquaresProblem problem, const CostFunction& evaluate) {
  // The solver is compiled for three sizes alone, and a smaller problem is padded with zeros.
  constexpr int kPoseParameters = 5;
  constexpr int kFundamentalParameters = 7;
  if (problem.parameter_count <= kPoseParameters)
    return MinimizeWithFixedParameterCount<kPoseParameters>(problem, evaluate);
  if (problem.parameter_count <= kFundamentalParameters)
    return MinimizeWithFixedParameterCount<kFundamentalParameters>(problem, evaluate);
  return MinimizeWithFixedParameterCount<kMaxLeastSquaresParameters>(problem, evaluate);
}

}  // namespace tiepoint
