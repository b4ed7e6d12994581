#pragma once

// One damped Gauss-Newton step for a problem of images and points, by the explicit Schur
// complement.
//
// A measurement has the residual r, and the Jacobians C by its image's slots and P by its point.
// With the point's damped normal matrix L L' = sum P' P + damping, let Q = P L'^-1 and g = sum Q'
// r. Eliminating the point then adds to the reduced system
//
//   S_ij += C_i' (delta_ij I - Q_i Q_j') C_j,    b_i -= C_i' (r_i - Q_i g),
//
// and the point's step is -L'^-1 (g + sum Q_i' C_i x_i), where x_i is the step of image i.

#include <Eigen/Cholesky>
#include <limits>

#include "multiview/adjustment/conjugate_gradients.h"

namespace tiepoint {

template <int kRows, int kBlockSize>
struct alignas(32) LinearizedMeasurement {
  Eigen::Matrix<double, kRows, kBlockSize, Eigen::RowMajor> by_image;
  // This is P, until the point's elimination replaces it with Q.
  Eigen::Matrix<double, kRows, 3> by_point;
  // This is r, until the point's elimination replaces it with r - Q g.
  Eigen::Vector<double, kRows> residual;
};

// A measurement has `kRows` residuals, and an image has `kBlockSize` slots. To take a step, fill in
// and eliminate each point, build the reduced system, solve it, and substitute back.
template <int kRows, int kBlockSize>
class SchurComplement {
 public:
  using Linearized = LinearizedMeasurement<kRows, kBlockSize>;

  // The tracks and their index must outlive this. Every image with unknowns must have measurements.
  SchurComplement(const MeasuredTracks& tracks, const MeasurementIndex& index, BlockLayout layout,
                  int threads)
      : tracks_(tracks),
        index_(index),
        threads_(threads),
        system_(std::move(layout), FindCovisibleImages(tracks, index, threads)),
        clusters_(system_),
        linearized_(tracks.measurements.size()),
        eliminated_(tracks.size()) {}

  ReducedSystem& system() { return system_; }

  // Returns the room for a point's measurements. Threads may work on different points at once.
  std::span<Linearized> MeasurementsOf(std::size_t point) {
    return std::span(linearized_).subspan(tracks_.starts[point], tracks_[point].size());
  }

  // The point's damping is the same in all directions, so that no step depends on the world's axes.
  void EliminatePoint(std::size_t point, double damping) {
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    for (const Linearized& one : MeasurementsOf(point))
      normal += one.by_point.transpose() * one.by_point;
    normal.diagonal().array() += damping * normal.trace() / 3 + std::numeric_limits<float>::min();
    EliminatedPoint& eliminated = eliminated_[point];
    eliminated.inverse_factor = Eigen::Matrix3d(normal.llt().matrixU()).inverse();
    eliminated.gradient.setZero();
    for (Linearized& one : MeasurementsOf(point)) {
      one.by_point *= eliminated.inverse_factor;
      eliminated.gradient += one.by_point.transpose() * one.residual;
    }
    for (Linearized& one : MeasurementsOf(point))
      one.residual -= one.by_point * eliminated.gradient;
  }

  // Adds `damping` times the diagonal of C' C to the images' blocks, as Marquardt does.
  void BuildReducedSystem(double damping);

  std::optional<Eigen::VectorXd> SolveForImages(std::span<const BundleImage> images) const {
    return SolveReducedSystem(system_, clusters_, images, threads_);
  }

  // Returns a point's step, given the step of each slot.
  Eigen::Vector3d StepOfPoint(std::size_t point, const Eigen::VectorXd& image_steps) const {
    Eigen::Vector3d sum = eliminated_[point].gradient;
    for (std::uint32_t i = tracks_.starts[point]; i < tracks_.starts[point + 1]; ++i) {
      const Eigen::Index first_slot = Eigen::Index{tracks_.measurements[i].image} * kBlockSize;
      const Eigen::Vector<double, kRows> change =
          linearized_[i].by_image.lazyProduct(image_steps.segment<kBlockSize>(first_slot));
      sum += linearized_[i].by_point.transpose() * change;
    }
    return -eliminated_[point].inverse_factor * sum;
  }

 private:
  struct EliminatedPoint {
    // These are L'^-1 and g.
    Eigen::Matrix3d inverse_factor;
    Eigen::Vector3d gradient;
  };

  void BuildRow(std::size_t image, double damping);

  const MeasuredTracks& tracks_;
  const MeasurementIndex& index_;
  int threads_;
  ReducedSystem system_;
  ImageClusters clusters_;
  LargeVector<Linearized> linearized_;
  LargeVector<EliminatedPoint> eliminated_;
};

}  // namespace tiepoint
