// Conjugate gradients with a two-level additive Schwarz preconditioner: a dense Cholesky factor for
// each cluster, plus a coarse space that couples them.

#include "multiview/adjustment/conjugate_gradients.h"

#include <Eigen/Cholesky>
#include <algorithm>

#include "base/openmp_for.h"
#include "multiview/adjustment/coarse_space.h"

namespace tiepoint {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMaxConjugateGradientSteps = 100;
// The product r' M^-1 r estimates the decrease in cost that is still to be had. The iteration ends
// when it has fallen to this share of its first value.
constexpr double kRemainingShareOfDecrease = 1e-4;

// Returns the part of the matrix that couples the unknowns of one cluster.
MatrixXd MatrixOfCluster(const ReducedSystem& system, const ImageClusters& clusters, int cluster) {
  const BlockLayout& layout = system.layout();
  const Eigen::Index size = std::ssize(clusters.unknowns[cluster]);
  const auto is_inside = [&](int unknown) {
    return unknown != BlockLayout::kHeld && clusters.cluster_of_unknown[unknown] == cluster;
  };
  MatrixXd upper = MatrixXd::Zero(size, size);
  for (const std::size_t row : clusters.images[cluster]) {
    const std::span<const Covisibility> columns = system.ColumnsOf(row);
    for (std::size_t position = 0; position < columns.size(); ++position) {
      const std::size_t column = columns[position].other_image;
      if (clusters.cluster_of_image[column] != cluster) continue;
      const auto block = system.BlockAt(row, position);
      const double share = position == 0 ? 0.5 : 1;
      for (int i = 0; i < layout.block_size; ++i) {
        for (int j = 0; j < layout.block_size; ++j) {
          const int first = layout.UnknownsOf(row)[i];
          const int second = layout.UnknownsOf(column)[j];
          if (!is_inside(first) || !is_inside(second)) continue;
          upper(clusters.position_of_unknown[second], clusters.position_of_unknown[first]) +=
              share * block(i, j);
        }
      }
    }
  }
  return upper + upper.transpose();
}

// Solves for each cluster's unknowns as if all the others were held.
class ClusterFactors {
 public:
  ClusterFactors(const ReducedSystem& system, const ImageClusters& clusters, int threads)
      : clusters_(clusters),
        factors_(clusters.size()),
        threads_(std::min(threads, static_cast<int>(clusters.size()))) {
    OpenMpParallelFor(factors_.size(), threads_, [&](std::size_t cluster) {
      factors_[cluster].compute(MatrixOfCluster(system, clusters, static_cast<int>(cluster)));
    });
  }

  bool AreAllPositiveDefinite() const {
    return std::ranges::all_of(factors_,
                               [](const auto& factor) { return factor.info() == Eigen::Success; });
  }

  VectorXd Solve(const VectorXd& right_side) const {
    VectorXd solution = VectorXd::Zero(right_side.size());
    OpenMpParallelFor(factors_.size(), threads_, [&](std::size_t cluster) {
      const std::vector<int>& unknowns = clusters_.unknowns[cluster];
      const VectorXd part = factors_[cluster].solve(VectorXd(right_side(unknowns)));
      solution(unknowns) = part;
    });
    return solution;
  }

 private:
  const ImageClusters& clusters_;
  std::vector<Eigen::LLT<MatrixXd>> factors_;
  int threads_;
};

VectorXd RunConjugateGradients(const ReducedSystem& system, const ClusterFactors& factors,
                               const CoarseSpace& coarse, VectorXd residual, int threads) {
  VectorXd solution = VectorXd::Zero(residual.size());
  VectorXd direction = factors.Solve(residual) + coarse.Solve(residual);
  double remaining = residual.dot(direction);
  const double goal = kRemainingShareOfDecrease * remaining;
  for (int step = 0; step < kMaxConjugateGradientSteps && remaining > goal; ++step) {
    const VectorXd product = system.Multiply(direction, threads);
    const double curvature = direction.dot(product);
    if (!(curvature > 0)) break;
    solution += remaining / curvature * direction;
    residual -= remaining / curvature * product;
    const VectorXd preconditioned = factors.Solve(residual) + coarse.Solve(residual);
    const double before = std::exchange(remaining, residual.dot(preconditioned));
    direction = preconditioned + remaining / before * direction;
  }
  return solution;
}

}  // namespace

std::optional<VectorXd> SolveReducedSystem(const ReducedSystem& system,
                                           const ImageClusters& clusters,
                                           std::span<const BundleImage> images, int threads) {
  const ClusterFactors factors(system, clusters, threads);
  if (!factors.AreAllPositiveDefinite()) return std::nullopt;
  const VectorXd right_side = system.layout().Contract(system.right_side());
  const VectorXd solution =
      clusters.size() == 1
          ? factors.Solve(right_side)
          : RunConjugateGradients(system, factors, CoarseSpace(system, clusters, images, threads),
                                  right_side, threads);
  if (!solution.allFinite()) return std::nullopt;
  return system.layout().Expand(solution);
}

}  // namespace tiepoint
