#pragma once

#include <Eigen/SparseCholesky>

#include "multiview/adjustment/clusters.h"

namespace tiepoint {

// The motions that a reduced system resists least: each cluster as a whole shifts, scales or turns,
// and the shared intrinsics change. Solving for those exactly keeps the number of conjugate
// gradient steps from growing with the extent of the scene (Nicolaides, 1987).
class CoarseSpace {
 public:
  // `images` has the poses at which the system was linearised.
  CoarseSpace(const ReducedSystem& system, const ImageClusters& clusters,
              std::span<const BundleImage> images, int threads);

  // Returns the solution within this space, for a right side with a value for each unknown.
  Eigen::VectorXd Solve(const Eigen::VectorXd& right_side) const {
    return basis_ * factor_.solve(basis_.transpose() * right_side);
  }

 private:
  // This has a row for each unknown, and a column for each motion.
  Eigen::SparseMatrix<double> basis_;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> factor_;
};

}  // namespace tiepoint
