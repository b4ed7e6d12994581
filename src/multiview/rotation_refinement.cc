// Iteratively reweighted least squares in the tangent space (Chatterjee and Govindu, "Efficient and
// robust large-scale rotation averaging", 2013).
//
// An edge's residual is the rotation vector e = log(R_2' R_12 R_1), in the world's frame. Turning
// each image by R <- R exp(x) changes it to e + x_1 - x_2, so a step solves a graph Laplacian for
// each of the three axes.

#include "multiview/rotation_refinement.h"

#include <Eigen/IterativeLinearSolvers>
#include <algorithm>
#include <array>
#include <span>

#include "base/openmp_for.h"

namespace tiepoint {
namespace {

// These are the scales of Cauchy's loss in successive steps. The first ones are wide, so that the
// edges that close a loop can pull it together.
constexpr std::array<double, 6> kLossScalesPerRotationTolerance{2, 1, 0.5, 0.25, 0.15, 0.15};
// More inliers than this do not make a pair's rotation better, since the lens is not exact.
constexpr int kMaxInliersThatCount = 500;

Eigen::MatrixX3d SolveForTurns(const ViewGraph& graph,
                               std::span<const Eigen::Quaterniond> rotations, double loss_scale,
                               int threads) {
  const Eigen::Index size = std::ssize(rotations);
  std::vector<Eigen::Triplet<double>> entries;
  Eigen::MatrixX3d right_sides = Eigen::MatrixX3d::Zero(size, 3);
  // The small term on the diagonal fixes the world's frame.
  Eigen::VectorXd diagonal = Eigen::VectorXd::Constant(size, 1e-6);
  for (const ViewEdge& edge : graph.edges) {
    const Eigen::AngleAxisd residual(rotations[edge.second].conjugate() * edge.rotation *
                                     rotations[edge.first]);
    const double weight = std::min(edge.inliers, kMaxInliersThatCount) /
                          (1 + std::pow(residual.angle() / loss_scale, 2));
    const auto first = static_cast<int>(edge.first);
    const auto second = static_cast<int>(edge.second);
    entries.emplace_back(std::max(first, second), std::min(first, second), -weight);
    diagonal[first] += weight;
    diagonal[second] += weight;
    right_sides.row(first) -= weight * residual.angle() * residual.axis().transpose();
    right_sides.row(second) += weight * residual.angle() * residual.axis().transpose();
  }
  for (int i = 0; i < size; ++i) entries.emplace_back(i, i, diagonal[i]);
  Eigen::SparseMatrix<double> laplacian(size, size);
  laplacian.setFromTriplets(entries.begin(), entries.end());
  Eigen::MatrixX3d turns(size, 3);
  OpenMpParallelFor(3, std::min(threads, 3), [&](std::size_t axis) {
    Eigen::ConjugateGradient<Eigen::SparseMatrix<double>, Eigen::Lower> solver(laplacian);
    solver.setTolerance(1e-4);
    const auto column = static_cast<Eigen::Index>(axis);
    turns.col(column) = solver.solve(right_sides.col(column));
  });
  return turns;
}

}  // namespace

void RefineRotations(const ViewGraph& graph, std::vector<Eigen::Quaterniond>& camera_from_world,
                     int threads) {
  for (const double scale : kLossScalesPerRotationTolerance) {
    const Eigen::MatrixX3d turns =
        SolveForTurns(graph, camera_from_world, scale * kRotationToleranceRadians, threads);
    for (Eigen::Index image = 0; image < turns.rows(); ++image) {
      const Eigen::Vector3d turn = turns.row(image);
      camera_from_world[image] *=
          Eigen::Quaterniond(Eigen::AngleAxisd(turn.norm(), turn.normalized()));
    }
  }
}

}  // namespace tiepoint
