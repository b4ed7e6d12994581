#pragma once

// A small Levenberg-Marquardt solver, by Ceres's TinySolver, behind an interface with no templates.

#include <array>
#include <functional>

namespace tiepoint {

// A homography has the most parameters of any model.
constexpr int kMaxLeastSquaresParameters = 8;

using LeastSquaresVector = std::array<double, kMaxLeastSquaresParameters>;

// A quadratic model of a cost, which a step x changes by 2 gradient' x + x' hessian x. For plain
// residuals r with the Jacobian J, these are J'r and J'J.
struct NormalEquations {
  LeastSquaresVector gradient{};
  // The Hessian is symmetric, so the solver reads only its upper triangle.
  std::array<LeastSquaresVector, kMaxLeastSquaresParameters> hessian{};
};

// Returns the cost at some parameters, and fills `equations` unless that is null. The solver asks
// for them only at the start, and at each step that it has accepted.
using CostFunction = std::function<double(const double* parameters, NormalEquations* equations)>;

// The size of a least-squares problem, and when to stop solving it.
struct LeastSquaresProblem {
  int parameter_count;
  int max_iterations;
  // The solver stops when a step changes the cost by less than this.
  double cost_change_tolerance;
};

// Returns the parameters of a local minimum, searching from zero. Their cost is never higher than
// the cost at the start.
LeastSquaresVector MinimizeLeastSquares(LeastSquaresProblem problem, const CostFunction& evaluate);

}  // namespace tiepoint
