// Three tests decide whether an image keeps its place.
//
// 1. Enough of its measurements agree with the points, in number and as a share.
// 2. Its station belongs to the largest biconnected block of the stations' covisibility graph. What
//    hangs on a single station could have any scale. Links that third images refute do not count.
// 3. Its pose has a small covariance when the points are free and the other images are held.
//
// An image of a rig also keeps its place if another of its frame passes.

#include "multiview/alignment/evidence.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <set>

#include "base/openmp_for.h"
#include "multiview/adjustment/measurement_index.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/refuted_links.h"
#include "multiview/alignment/stations.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/biconnected_blocks.h"
#include "multiview/rigs/rig_frames.h"

namespace tiepoint {
namespace {

// These bound a pose's standard deviation if the measurements have one of a pixel. The first is 3
// degrees.
constexpr double kMaxTurnSigmaRadians = 0.052;
constexpr double kMaxShiftSigmaPerDepth = 0.052;

void RemoveImagesWithFewPoints(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                               const MeasurementIndex& index, int threads) {
  const std::vector<std::size_t> confirmable =
      CountTracksWithParallax(reconstruction, tracks, threads);
  for (std::size_t image = 0; image < index.image_count(); ++image) {
    const std::size_t points = index[image].size();
    if (points < kMinPointsPerImage || points < kMinShareOfAgreeingPoints * confirmable[image])
      reconstruction.Remove(image, UnplacedReason::kTooFewPoints);
  }
}

// Links the stations of the anchored images in a ring, which is biconnected.
void LinkAnchoredStations(const Reconstruction& reconstruction, StationGraph& stations) {
  std::set<std::uint32_t> anchored;
  for (const std::uint32_t image : reconstruction.anchored_images) {
    if (reconstruction.IsPlaced(image)) anchored.insert(stations.station_of_image[image]);
  }
  if (anchored.size() < 2) return;
  std::set<std::pair<std::uint32_t, std::uint32_t>> linked;
  for (const WeightedLink& link : stations.links) linked.emplace(link.first, link.second);
  std::uint32_t previous = *anchored.rbegin();
  for (const std::uint32_t station : anchored) {
    const auto [first, second] = std::minmax({std::exchange(previous, station), station});
    if (linked.emplace(first, second).second) stations.links.push_back({first, second, 1});
  }
}

// Returns the number of stations that remain.
std::size_t RemoveImagesOnHinges(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                                 const MeasurementIndex& index, int threads) {
  StationGraph stations =
      FindStations(reconstruction.bundle, index,
                   FindRefutedLinks(reconstruction, tracks, threads).links, threads);
  LinkAnchoredStations(reconstruction, stations);
  LinkStationsOfFrames(reconstruction, stations);
  const std::vector<std::uint32_t> block =
      LargestBiconnectedBlock(index.image_count(), stations.links);
  for (std::uint32_t image = 0; image < index.image_count(); ++image) {
    if (!std::ranges::binary_search(block, stations.station_of_image[image]))
      reconstruction.Remove(image, UnplacedReason::kPoseUndetermined);
  }
  return block.size();
}

void RemoveAllImagesIfPointsAreFew(Reconstruction& reconstruction) {
  if (reconstruction.bundle.points.size() >= kMinPointsOfTwoStations) return;
  for (std::size_t image = 0; image < reconstruction.bundle.images.size(); ++image)
    reconstruction.Remove(image, UnplacedReason::kTooFewPoints);
}

// Returns the inverse of each point's normal matrix, which is its covariance with the poses held.
std::vector<Eigen::Matrix3d> CovariancesOfPoints(const Bundle& bundle, std::span<const Lens> lenses,
                                                 int threads) {
  std::vector<Eigen::Matrix3d> covariances(bundle.points.size());
  OpenMpParallelForInChunks(covariances.size(), threads, [&](std::size_t point) {
    Eigen::Matrix3d normal = Eigen::Matrix3d::Zero();
    for (const Measurement& measurement : bundle.points.tracks[point]) {
      const BundleImage& image = bundle.images[measurement.image];
      const Reprojection error =
          Reproject(lenses[image.camera], image.pose, bundle.points.positions[point], measurement);
      normal += error.by_point.transpose() * error.by_point;
    }
    covariances[point] = normal.inverse();
  });
  return covariances;
}

void RemoveImagesWithLoosePoses(Reconstruction& reconstruction, const MeasurementIndex& index,
                                int threads) {
  using PoseMatrix = Eigen::Matrix<double, 6, 6>;
  const Bundle& bundle = reconstruction.bundle;
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  const std::vector<Eigen::Matrix3d> covariances = CovariancesOfPoints(bundle, lenses, threads);
  OpenMpParallelFor(index.image_count(), threads, [&](std::size_t i) {
    if (!reconstruction.IsPlaced(i)) return;
    const BundleImage& image = bundle.images[i];
    PoseMatrix information = PoseMatrix::Zero();
    for (const auto [point, measurement] : index[i]) {
      const Eigen::Vector3d& position = bundle.points.positions[point];
      const Reprojection error = Reproject(lenses[image.camera], image.pose, position,
                                           bundle.points.tracks.measurements[measurement]);
      const Eigen::Matrix2d absorbed =
          error.by_point * covariances[point] * error.by_point.transpose();
      information +=
          error.ByPose().transpose() * (Eigen::Matrix2d::Identity() - absorbed) * error.ByPose();
    }
    // In these units, every variance is below 1 if the information exceeds the identity.
    Eigen::Vector<double, 6> units;
    units << Eigen::Vector3d::Constant(kMaxShiftSigmaPerDepth * MedianDepthOf(bundle, index, i)),
        Eigen::Vector3d::Constant(kMaxTurnSigmaRadians);
    const PoseMatrix excess =
        units.asDiagonal() * information * units.asDiagonal() - PoseMatrix::Identity();
    if (!excess.allFinite() || excess.llt().info() != Eigen::Success)
      reconstruction.Remove(i, UnplacedReason::kPoseUndetermined);
  });
}

}  // namespace

std::vector<std::size_t> CountTracksWithParallax(const Reconstruction& reconstruction,
                                                 const MeasuredTracks& tracks, int threads) {
  const std::vector<Lens> lenses = LensesOf(reconstruction.bundle.cameras);
  std::vector<std::uint8_t> has_parallax(tracks.size());
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t track) {
    has_parallax[track] = RaysDiverge(tracks[track], reconstruction, lenses) ? 1 : 0;
  });
  std::vector<std::size_t> counts(reconstruction.bundle.images.size());
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    for (const Measurement& measurement : tracks[track]) {
      if (reconstruction.IsPlaced(measurement.image))
        counts[measurement.image] += has_parallax[track];
    }
  }
  return counts;
}

void RemoveUnsupportedImages(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                             int threads) {
  Bundle& bundle = reconstruction.bundle;
  for (;;) {
    const std::size_t placed = reconstruction.CountPlaced();
    const auto has_lost_none = [&] {
      CompleteFrames(reconstruction);
      return reconstruction.CountPlaced() == placed;
    };
    const MeasurementIndex index(bundle.points.tracks, bundle.images.size());
    RemoveImagesWithFewPoints(reconstruction, tracks, index, threads);
    const std::size_t stations =
        has_lost_none() ? RemoveImagesOnHinges(reconstruction, tracks, index, threads) : 0;
    // The distance between two stations alone is the model's scale, and so it is rightly free.
    if (has_lost_none() && stations == 2) RemoveAllImagesIfPointsAreFew(reconstruction);
    if (has_lost_none() && stations > 2) RemoveImagesWithLoosePoses(reconstruction, index, threads);
    if (has_lost_none()) return;
    bundle.points = Triangulate(tracks, reconstruction, kMaxReprojectionError, threads).points;
  }
}

double MeasureSupport(const Reconstruction& reconstruction, const MeasuredTracks& tracks,
                      int threads) {
  const Bundle bundle{.cameras = reconstruction.bundle.cameras,
                      .images = reconstruction.bundle.images,
                      .points = Triangulate(tracks, reconstruction, kMaxReprojectionError, threads,
                                            DistantPoints::kKept)
                                    .points};
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  return OpenMpParallelSum(bundle.points.size(), threads, [&](std::size_t point) {
    double constraints = 0;
    for (const Measurement& measurement : bundle.points.tracks[point]) {
      const double error = WeightedErrorOf(bundle, lenses, point, measurement);
      constraints += 2 * std::max(0.0, 1 - std::pow(error / kMaxReprojectionError, 2));
    }
    return std::max(0.0, constraints - 3);
  });
}

}  // namespace tiepoint
