// Solves for the centres and the points together, with the rotations fixed (Pan et al., "Global
// structure-from-motion revisited", 2024). Unlike the pairs' directions, the points also fix the
// spacing of a straight walk.
//
// A measurement says that p = X - c has the direction v. With l = |p| and u = p / l, each step
// minimises the robust sum of
//
//   |(I - (1 - sqrt(m)) u u') (p - l v) / l|^2,
//
// with l and u held at their present values. As m tends to 0 this is Gauss-Newton on the angle
// between p and v, and a larger m keeps each depth near its present value. The first step has m = 1
// and all depths 1. It is then linear and needs no start, where the paper starts at random.

#include "multiview/alignment/global_positioning.h"

#include <algorithm>

#include "base/median.h"
#include "base/openmp_for.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/adjustment/schur_complement.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr int kMaxPositioningSteps = 40;
// The weight m falls by this factor at each step, down to a floor that keeps the scale fixed.
constexpr double kDepthWeightDecay = 0.3;
constexpr double kMinDepthWeight = 1e-7;
// This holds the centres against a common shift.
constexpr double kPositioningDamping = 1e-9;
constexpr double kLossScalePerMedianAngle = 3;
constexpr double kMinLossScaleRadians = 1e-3;
// A point that comes nearer to a camera than this share of the median depth gains no more weight.
constexpr double kMinShareOfMedianDepth = 0.05;
// Positioning ends when a step lowers the mean robust angle by less than this share of it.
constexpr double kMinShareOfAngleGained = 0.01;
constexpr std::size_t kPointsSampledForFit = 8192;

// Tracks with the direction in the world of each measurement.
struct DirectedTracks {
  MeasuredTracks tracks;
  std::vector<Vector3d> directions;
};

// Keeps the tracks whose rays diverge, since the others say nothing of the centres.
DirectedTracks TracksWithParallax(const Reconstruction& reconstruction,
                                  const MeasuredTracks& tracks) {
  const Bundle& bundle = reconstruction.bundle;
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  DirectedTracks kept;
  std::vector<Measurement> measurements;
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    if (!RaysDiverge(tracks[track], reconstruction, lenses)) continue;
    measurements.clear();
    for (const Measurement& measurement : tracks[track]) {
      const BundleImage& image = bundle.images[measurement.image];
      const Vector3d ray = lenses[image.camera].Unproject({measurement.x, measurement.y}).ray;
      if (!reconstruction.IsPlaced(measurement.image) || !ray.allFinite()) continue;
      measurements.push_back(measurement);
      kept.directions.emplace_back(image.pose.rotation.transpose() * ray);
    }
    kept.tracks.Add(measurements);
  }
  return kept;
}

BlockLayout LayoutOfCentres(const MeasurementIndex& index) {
  BlockLayout layout(index.image_count(), 4);
  for (std::size_t image = 0; image < index.image_count(); ++image) {
    if (!index[image].empty()) layout.Assign(image, 0, 3, layout.AddUnknowns(3));
  }
  return layout;
}

class GlobalPositioner {
 public:
  // The images' centres must all be zero.
  GlobalPositioner(const DirectedTracks& directed, const MeasurementIndex& index,
                   std::span<BundleImage> images, int threads)
      : tracks_(directed.tracks),
        directions_(directed.directions),
        images_(images),
        threads_(threads),
        schur_(tracks_, index, LayoutOfCentres(index), threads),
        points_(tracks_.size(), Vector3d::Zero()) {}

  // Takes one step, and returns false if no more are needed.
  bool Step() {
    OpenMpParallelForInChunks(points_.size(), threads_, [&](std::size_t point) {
      auto linearized = schur_.MeasurementsOf(point).begin();
      for (std::uint32_t i = tracks_.starts[point]; i < tracks_.starts[point + 1]; ++i)
        Linearize(OffsetOf(point, i), directions_[i], *linearized++);
      schur_.EliminatePoint(point, kPositioningDamping);
    });
    schur_.BuildReducedSystem(kPositioningDamping);
    const std::optional<Eigen::VectorXd> steps = schur_.SolveForImages(images_);
    if (!steps) return false;
    OpenMpParallelForInChunks(points_.size(), threads_, [&](std::size_t point) {
      points_[point] += schur_.StepOfPoint(point, *steps);
    });
    for (Eigen::Index image = 0; image < std::ssize(images_); ++image)
      images_[image].pose.centre += steps->segment<3>(4 * image);

    const double angle_before = mean_log_angle_;
    MeasureFit();
    const bool were_depths_free = depth_weight_ == kMinDepthWeight;
    depth_weight_ = std::max(kMinDepthWeight, depth_weight_ * kDepthWeightDecay);
    return !were_depths_free || angle_before - mean_log_angle_ > kMinShareOfAngleGained;
  }

 private:
  Vector3d OffsetOf(std::size_t point, std::uint32_t measurement) const {
    return points_[point] - images_[tracks_.measurements[measurement].image].pose.centre;
  }

  void Linearize(const Vector3d& offset, const Vector3d& direction,
                 LinearizedMeasurement<3, 4>& linearized) const {
    const Vector3d along = offset.normalized();
    const double depth = std::max(offset.norm(), min_depth_);
    const double squared_chord = (along - direction).squaredNorm();
    const double weight = 1 / std::sqrt(1 + squared_chord / (loss_scale_ * loss_scale_));
    // The linear model holds only for small angles, so a ray that is far off keeps its depth.
    const double depth_weight = std::clamp(squared_chord, depth_weight_, 1.0);
    linearized.by_point =
        weight / depth *
        (Matrix3d::Identity() - (1 - std::sqrt(depth_weight)) * along * along.transpose());
    linearized.by_image << -linearized.by_point, Vector3d::Zero();
    linearized.residual = linearized.by_point * (offset - depth * direction);
  }

  void MeasureFit() {
    std::vector<double> angles;
    std::vector<double> depths;
    double log_sum = 0;
    const std::size_t stride = 1 + points_.size() / kPointsSampledForFit;
    for (std::size_t point = 0; point < points_.size(); point += stride) {
      for (std::uint32_t i = tracks_.starts[point]; i < tracks_.starts[point + 1]; ++i) {
        depths.push_back(OffsetOf(point, i).norm());
        angles.push_back((OffsetOf(point, i).normalized() - directions_[i]).norm());
        log_sum += std::log(kMinLossScaleRadians + angles.back());
      }
    }
    mean_log_angle_ = log_sum / static_cast<double>(angles.size());
    min_depth_ = kMinShareOfMedianDepth * MedianOrZero(std::move(depths));
    loss_scale_ =
        std::max(kMinLossScaleRadians, kLossScalePerMedianAngle * MedianOrZero(std::move(angles)));
  }

  const MeasuredTracks& tracks_;
  std::span<const Vector3d> directions_;
  std::span<BundleImage> images_;
  int threads_;
  SchurComplement<3, 4> schur_;
  std::vector<Vector3d> points_;
  // These first values make the first step the linear one.
  double depth_weight_ = 1;
  double min_depth_ = 1;
  double loss_scale_ = 1;
  double mean_log_angle_ = 0;
};

}  // namespace

void FindGlobalPositions(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                         const AlignmentRuntime& runtime) {
  std::vector<BundleImage>& images = reconstruction.bundle.images;
  const DirectedTracks directed = TracksWithParallax(reconstruction, tracks);
  const MeasurementIndex index(directed.tracks, images.size());
  for (std::size_t image = 0; image < images.size(); ++image) {
    images[image].pose.centre.setZero();
    if (index[image].empty()) reconstruction.why_unplaced[image] = UnplacedReason::kTooFewPoints;
  }
  if (directed.tracks.size() == 0) return;
  GlobalPositioner positioner(directed, index, images, runtime.threads);
  for (int step = 0; step < kMaxPositioningSteps && positioner.Step(); ++step)
    runtime.ThrowIfStopped();
}

}  // namespace tiepoint
