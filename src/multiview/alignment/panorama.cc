// If most inliers lie in pairs that are pure rotations, a bundle with all its centres at the origin
// is adjusted. Slow video has such pairs too, but its long tracks have parallax, and do not fit.

#include "multiview/alignment/panorama.h"

#include <numeric>

#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/reconstruction.h"
#include "multiview/alignment/refinement.h"

namespace tiepoint {
namespace {

constexpr int kPanoramaAdjustments = 3;
// The centres coincide if these shares of the measurements, of all images and of each one, fit
// without any parallax.
constexpr double kMinShareThatFitsPanorama = 0.9;
constexpr double kMinShareThatFitsInEachImage = 0.5;

bool AreMostInliersOfPureRotations(std::span<const ScenePair> pairs) {
  std::size_t all = 0;
  std::size_t of_rotations = 0;
  for (const ScenePair& pair : pairs) {
    all += pair.matches.unguided_count;
    if (pair.IsPureRotation()) of_rotations += pair.matches.unguided_count;
  }
  return 2 * of_rotations > all;
}

// Each point starts in the mean direction of its measurements.
Bundle BundleAtOneSpot(const Scene& scene, const GlobalOrientation& orientation,
                       const MeasuredTracks& tracks) {
  Bundle bundle = Reconstruction(scene).bundle;
  for (std::size_t image = 0; image < bundle.images.size(); ++image) {
    bundle.images[image].freedom = PoseFreedom::kRotationOnly;
    bundle.images[image].pose.rotation =
        orientation.camera_from_world[image].value_or(Eigen::Matrix3d::Identity());
  }
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const Measurement& measurement : tracks[track]) {
      const BundleImage& image = bundle.images[measurement.image];
      sum += image.pose.rotation.transpose() *
             lenses[image.camera].Unproject({measurement.x, measurement.y}).ray;
    }
    if (!sum.allFinite() || !orientation.camera_from_world[tracks[track][0].image]) continue;
    bundle.points.positions.push_back(sum.normalized());
    bundle.points.tracks.Add(tracks[track]);
  }
  return bundle;
}

}  // namespace

bool IsPanorama(const Scene& scene, std::span<const ScenePair> pairs,
                const GlobalOrientation& orientation, const MeasuredTracks& tracks,
                const AlignmentRuntime& runtime) {
  if (!AreMostInliersOfPureRotations(pairs)) return false;
  Bundle bundle = BundleAtOneSpot(scene, orientation, tracks);
  for (int round = 0; round < kPanoramaAdjustments; ++round) AdjustRobustly(bundle, runtime);
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  std::vector<std::size_t> counts(bundle.images.size());
  std::vector<std::size_t> fitting(bundle.images.size());
  for (std::size_t point = 0; point < bundle.points.size(); ++point) {
    for (const Measurement& measurement : bundle.points.tracks[point]) {
      ++counts[measurement.image];
      if (WeightedErrorOf(bundle, lenses, point, measurement) <= kMaxReprojectionError)
        ++fitting[measurement.image];
    }
  }
  for (std::size_t image = 0; image < counts.size(); ++image) {
    const bool could_give_depth = counts[image] - fitting[image] >= kMinPointsOfTwoStations;
    if (could_give_depth && fitting[image] < kMinShareThatFitsInEachImage * counts[image])
      return false;
  }
  return std::reduce(fitting.begin(), fitting.end()) >=
         kMinShareThatFitsPanorama * bundle.points.tracks.measurements.size();
}

}  // namespace tiepoint
