#include "multiview/alignment/nearby_points.h"

#include <algorithm>

#include "base/openmp_for.h"
#include "base/orientations.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/agreeing_inliers.h"
#include "multiview/alignment/scene_tracks.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

constexpr std::size_t kImagesWithSimilarViews = 8;
constexpr std::size_t kPointsThatStandForAView = 32;
// Descriptors seldom survive a turn of more than 60 degrees about the point, or a change of
// distance by more than this factor.
constexpr double kMinCosineOfSimilarViews = 0.5;
constexpr double kMaxDistanceRatioOfSimilarViews = 4;

// Returns a sum over a sample of the source's points, to which each one in the target's frame adds
// the more, the more alike the two images see it.
double SimilarityOfViews(const Bundle& bundle, const MeasurementIndex& index, const Lens& lens,
                         std::uint32_t target, std::uint32_t source) {
  const CameraPose& pose = bundle.images[target].pose;
  const Camera& camera = bundle.cameras[bundle.images[target].camera].camera;
  const Eigen::AlignedBox2d frame(Eigen::Vector2d::Zero(),
                                  Eigen::Vector2d(camera.width, camera.height));
  const std::size_t count = std::min(index[source].size(), kPointsThatStandForAView);
  double similarity = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Eigen::Vector3d& point =
        bundle.points.positions[index[source][i * index[source].size() / count].track];
    const Eigen::Vector3d from_target = point - pose.centre;
    const Eigen::Vector3d from_source = point - bundle.images[source].pose.centre;
    const double ratio = from_target.norm() / from_source.norm();
    if (!(std::max(ratio, 1 / ratio) < kMaxDistanceRatioOfSimilarViews)) continue;
    const double cosine = from_target.normalized().dot(from_source.normalized());
    if (cosine > kMinCosineOfSimilarViews &&
        frame.contains(lens.Project(pose.rotation * from_target)))
      similarity += cosine - kMinCosineOfSimilarViews;
  }
  return similarity;
}

MeasuredPoints TriangulatePairsOfSources(const Scene& scene, std::span<const ScenePair> pairs,
                                         const Reconstruction& reconstruction,
                                         const std::vector<bool>& is_source, int threads) {
  // The other images get no keypoints, so that they cost nothing.
  Scene local = scene;
  for (SceneImage& image : local.images) image.keypoints = {};
  std::vector<ScenePair> local_pairs;
  for (const ScenePair& pair : pairs) {
    if (!is_source[pair.matches.first] && !is_source[pair.matches.second]) continue;
    local_pairs.push_back(pair);
    for (const std::uint32_t image : {pair.matches.first, pair.matches.second})
      local.images[image].keypoints = scene.images[image].keypoints;
  }
  const SceneTracks tracks(
      local, KeepInliersThatAgreeWithPoses(local, local_pairs, reconstruction, threads), threads);
  return Triangulate(tracks.MeasureAll(), reconstruction, kMaxReprojectionError, threads).points;
}

}  // namespace

std::vector<std::vector<std::uint32_t>> FindImagesWithSimilarViews(
    const Bundle& bundle, std::span<const std::uint32_t> targets,
    std::span<const std::vector<std::uint32_t>> barred, int threads) {
  const MeasurementIndex index(bundle.points.tracks, bundle.images.size());
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  std::vector<std::vector<std::uint32_t>> similar(targets.size());
  OpenMpParallelFor(targets.size(), threads, [&](std::size_t i) {
    const std::uint32_t target = targets[i];
    std::vector<double> similarities(bundle.images.size());
    std::vector<std::uint32_t> sources;
    for (std::uint32_t source = 0; source < similarities.size(); ++source) {
      if (source == target || std::ranges::binary_search(barred[target], source)) continue;
      similarities[source] =
          SimilarityOfViews(bundle, index, lenses[bundle.images[target].camera], target, source);
      if (similarities[source] > 0) sources.push_back(source);
    }
    std::ranges::stable_sort(sources, std::greater(),
                             [&](std::uint32_t source) { return similarities[source]; });
    similar[i].assign(sources.begin(),
                      sources.begin() + std::min(sources.size(), kImagesWithSimilarViews));
  });
  return similar;
}

NearbyPoints::NearbyPoints(const Scene& scene, std::span<const ScenePair> pairs,
                           const Reconstruction& reconstruction, const std::vector<bool>& is_source,
                           int threads)
    : scene_(scene),
      points_(TriangulatePairsOfSources(scene, pairs, reconstruction, is_source, threads)),
      index_(points_.tracks, scene.images.size()) {}

DescribedPoints NearbyPoints::Describe(std::span<const std::uint32_t> sources,
                                       std::span<const std::uint32_t> shunned, FeatureType type,
                                       const DescriptorReader& read) const {
  const auto is_shunned = [&](const Measurement& measurement) {
    return std::ranges::binary_search(shunned, measurement.image);
  };
  DescribedPoints described{.descriptors = {type, 0}};
  for (const std::uint32_t source : sources) {
    const std::span<const Keypoint> keypoints = scene_.images[source].keypoints;
    const Descriptors descriptors = read(source);
    if (descriptors.type() != type || descriptors.size() != keypoints.size()) continue;
    const std::size_t first_row = described.appearances.size();
    for (const auto [point, measurement] : index_[source]) {
      if (std::ranges::any_of(points_.tracks[point], is_shunned)) continue;
      std::uint32_t feature = points_.tracks.measurements[measurement].feature;
      do {
        described.appearances.push_back({point, points_.positions[point], {source, feature}});
        ++feature;
      } while (feature < keypoints.size() && IsFurtherOrientation(keypoints, feature));
    }
    described.descriptors.resize(described.appearances.size());
    for (std::size_t row = first_row; row < described.appearances.size(); ++row) {
      std::ranges::copy(
          descriptors.row(described.appearances[row].feature.index),
          described.descriptors.bytes().subspan(row * descriptors.layout().row_bytes()).begin());
    }
  }
  return described;
}

std::vector<PointInImage> NearbyPoints::PointsShownBy(std::uint32_t source) const {
  std::vector<PointInImage> points;
  for (const auto [point, measurement] : index_[source])
    points.push_back({points_.positions[point], points_.tracks.measurements[measurement]});
  return points;
}

}  // namespace tiepoint
