#include "multiview/alignment/first_poses.h"

#include <algorithm>
#include <numeric>

#include "base/pooled_for.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/verification/stored_geometry.h"
#include "multiview/alignment/evidence.h"
#include "multiview/alignment/focal_lengths.h"
#include "multiview/alignment/global_orientation.h"
#include "multiview/alignment/global_positioning.h"
#include "multiview/alignment/growth.h"
#include "multiview/alignment/panorama.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/relative_poses.h"
#include "multiview/alignment/scene_tracks.h"

namespace tiepoint {
namespace {

// The first poses rest on about this many measurements in all, within these bounds for each image.
constexpr std::size_t kFirstMeasurements = 20'000;
constexpr std::size_t kMinFirstMeasurementsPerImage = 300;
constexpr std::size_t kMaxFirstMeasurementsPerImage = 1000;

// A start is good enough if it places this share of the images, and this share of their
// measurements agree with it.
constexpr double kGoodShareOfImages = 0.9;
constexpr double kGoodShareOfMeasurements = 0.85;
// Averaging has little to go on in a group this small, and a second start costs little.
constexpr std::size_t kMaxImagesOfSmallGroup = 20;
constexpr int kMaxSeedPairs = 3;
// More parallax than this, which is 12 degrees, does not make a seed pair better.
constexpr double kAmpleParallaxRadians = 0.21;
// A reconstruction with more images wins unless it has less than this share of the other's support.
constexpr double kMinShareOfSupportWithMoreImages = 0.95;

// A focal length that changes by this factor has given the pairs poses that are degrees off.
constexpr double kLargeFocalRatio = 1.15;
constexpr int kMaxRestarts = 3;

// What both kinds of start work from.
struct StartingPoint {
  const Scene& scene;
  std::span<const ScenePair> pairs;
  GlobalOrientation orientation;
  std::vector<double> parallax_of_pair;
  MeasuredTracks tracks;
};

MeasuredTracks FirstTracks(const Scene& scene, std::span<const ScenePair> pairs,
                           std::span<const std::uint8_t> is_pair_consistent, int threads) {
  std::vector<MatchedPair> consistent(pairs.size());
  OpenMpParallelForInChunks(pairs.size(), threads, [&](std::size_t i) {
    if (is_pair_consistent[i] != 0) consistent[i] = pairs[i].matches;
  });
  std::erase_if(consistent, [](const MatchedPair& pair) { return pair.inliers.empty(); });
  const std::size_t per_image =
      std::clamp(kFirstMeasurements / scene.images.size(), kMinFirstMeasurementsPerImage,
                 kMaxFirstMeasurementsPerImage);
  return SceneTracks(scene, std::move(consistent), threads)
      .MeasureBest(static_cast<int>(per_image));
}

void RefineAndGrow(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                   const AlignmentRuntime& runtime) {
  RefineReconstruction(reconstruction, tracks, runtime);
  RemoveUnsupportedImages(reconstruction, tracks, runtime.threads);
  if (GrowReconstruction(reconstruction, tracks, runtime))
    RemoveUnsupportedImages(reconstruction, tracks, runtime.threads);
}

Reconstruction StartGlobally(const StartingPoint& start, const AlignmentRuntime& runtime) {
  Reconstruction reconstruction(start.scene);
  for (std::size_t image = 0; image < start.scene.images.size(); ++image) {
    const std::optional<Eigen::Matrix3d>& rotation = start.orientation.camera_from_world[image];
    if (rotation) reconstruction.Place(image, {.rotation = *rotation});
  }
  runtime.timeline.Time("position",
                        [&] { FindGlobalPositions(reconstruction, start.tracks, runtime); });
  runtime.report_progress(0.4);
  RefineAndGrow(reconstruction, start.tracks, runtime);
  return reconstruction;
}

// Two images do not determine the intrinsics, so those are held until there are more.
Reconstruction StartFromPair(const StartingPoint& start, const MatchedPair& pair,
                             const RelativePose& pose, const AlignmentRuntime& runtime) {
  Reconstruction reconstruction(start.scene);
  const Eigen::Matrix3d rotation = RotationOf(pose).normalized().matrix();
  reconstruction.Place(pair.first, {});
  reconstruction.Place(
      pair.second, {rotation, -rotation.transpose() * Eigen::Vector3d(pose.translation.data())});
  const std::vector<BundleCamera> cameras = reconstruction.bundle.cameras;
  for (BundleCamera& camera : reconstruction.bundle.cameras) camera.free_intrinsics.clear();
  RefineReconstruction(reconstruction, start.tracks, runtime);
  reconstruction.bundle.cameras = cameras;
  GrowReconstruction(reconstruction, start.tracks, runtime);
  RemoveUnsupportedImages(reconstruction, start.tracks, runtime.threads);
  return reconstruction;
}

// Returns the indices of the pairs from which a model can grow, best first.
std::vector<std::size_t> RankSeedPairs(const StartingPoint& start) {
  std::vector<std::size_t> seeds;
  for (std::size_t i = 0; i < start.pairs.size(); ++i) {
    if (start.orientation.is_pair_consistent[i] != 0 &&
        start.parallax_of_pair[i] >= kMinParallaxRadians) {
      seeds.push_back(i);
    }
  }
  std::ranges::stable_sort(seeds, std::greater(), [&](std::size_t i) {
    const double parallax = std::min(start.parallax_of_pair[i], kAmpleParallaxRadians);
    return parallax * parallax * static_cast<double>(start.pairs[i].matches.unguided_count);
  });
  return seeds;
}

bool IsWellSupported(const Reconstruction& reconstruction, const MeasuredTracks& tracks) {
  const auto measurements = std::ranges::count_if(tracks.measurements, [&](const Measurement& one) {
    return reconstruction.IsPlaced(one.image);
  });
  const Bundle& bundle = reconstruction.bundle;
  return reconstruction.CountPlaced() >= kGoodShareOfImages * bundle.images.size() &&
         bundle.points.tracks.measurements.size() >= kGoodShareOfMeasurements * measurements;
}

bool IsBetter(const Reconstruction& challenger, const Reconstruction& holder, int threads) {
  const double support = MeasureSupport(challenger.bundle, threads);
  const double to_beat = MeasureSupport(holder.bundle, threads);
  if (challenger.CountPlaced() == holder.CountPlaced()) return support > to_beat;
  return challenger.CountPlaced() > holder.CountPlaced()
             ? support >= kMinShareOfSupportWithMoreImages * to_beat
             : kMinShareOfSupportWithMoreImages * support > to_beat;
}

Reconstruction BestOfStarts(const StartingPoint& start, const AlignmentRuntime& runtime) {
  const std::vector<std::size_t> seeds = RankSeedPairs(start);
  if (seeds.empty()) return Reconstruction(start.scene);
  Reconstruction best = StartGlobally(start, runtime);
  const bool is_small = start.scene.images.size() <= kMaxImagesOfSmallGroup;
  // Another seed within an incremental model would only find that model again.
  std::vector<bool> is_reached(start.scene.images.size());
  int tried = 0;
  for (const std::size_t seed : seeds) {
    const auto& [pair, pose] = start.pairs[seed];
    if (!pose || (is_reached[pair.first] && is_reached[pair.second])) continue;
    if (tried == kMaxSeedPairs || ((tried > 0 || !is_small) && IsWellSupported(best, start.tracks)))
      break;
    ++tried;
    Reconstruction grown = StartFromPair(start, pair, *pose, runtime);
    for (std::size_t image = 0; image < is_reached.size(); ++image) {
      if (grown.IsPlaced(image)) {
        is_reached[image] = true;
      } else if (best.why_unplaced[image] == UnplacedReason::kPoseUndetermined) {
        // Resection cannot tell such an image from one with too few matches.
        grown.why_unplaced[image] = UnplacedReason::kPoseUndetermined;
      }
    }
    if (IsBetter(grown, best, runtime.threads)) best = std::move(grown);
  }
  return best;
}

// Blames the lack of parallax for each unplaced image none of whose pairs has any.
void BlameMissingParallax(const StartingPoint& start, Reconstruction& reconstruction) {
  std::vector<bool> has_pose(start.scene.images.size());
  std::vector<bool> has_parallax(start.scene.images.size());
  for (std::size_t i = 0; i < start.pairs.size(); ++i) {
    for (const std::uint32_t image :
         {start.pairs[i].matches.first, start.pairs[i].matches.second}) {
      if (start.pairs[i].pose) has_pose[image] = true;
      if (start.parallax_of_pair[i] >= kMinParallaxRadians) has_parallax[image] = true;
    }
  }
  for (std::size_t image = 0; image < has_pose.size(); ++image) {
    if (!reconstruction.IsPlaced(image) && has_pose[image] && !has_parallax[image])
      reconstruction.why_unplaced[image] = UnplacedReason::kNoParallax;
  }
}

struct Attempt {
  Reconstruction reconstruction;
  // This is true if starting again with other cameras is not worth its time.
  bool is_settled;
};

Attempt FindPosesWithCameras(const Scene& scene, std::span<ScenePair> pairs,
                             const AlignmentRuntime& runtime) {
  StartingPoint start{scene, pairs, {}, std::vector<double>(pairs.size()), {}};
  runtime.timeline.Time("orient", [&] {
    EstimateMissingPoses(scene, pairs, runtime.threads);
    OpenMpParallelForInChunks(pairs.size(), runtime.threads, [&](std::size_t i) {
      start.parallax_of_pair[i] = MedianParallax(scene, pairs[i]);
    });
    start.orientation = OrientImages(scene, pairs, runtime.threads);
  });
  runtime.ThrowIfStopped();
  runtime.report_progress(0.1);
  start.tracks = runtime.timeline.Time("tracks", [&] {
    return FirstTracks(scene, pairs, start.orientation.is_pair_consistent, runtime.threads);
  });
  runtime.report_progress(0.2);
  if (IsPanorama(scene, pairs, start.orientation, start.tracks, runtime))
    std::ranges::fill(start.parallax_of_pair, 0);
  Reconstruction reconstruction = BestOfStarts(start, runtime);
  BlameMissingParallax(start, reconstruction);
  const bool is_settled =
      scene.images.size() > kMaxImagesOfSmallGroup && IsWellSupported(reconstruction, start.tracks);
  return {std::move(reconstruction), is_settled};
}

// Gives the scene the reconstruction's cameras, and returns true, if most placed images have ended
// far from the focal lengths with which their pairs' poses were found.
bool AdoptChangedCameras(const Reconstruction& reconstruction, Scene& scene) {
  const std::vector<BundleCamera>& refined = reconstruction.bundle.cameras;
  std::size_t changed = 0;
  for (std::size_t image = 0; image < scene.images.size(); ++image) {
    const std::uint32_t camera = scene.images[image].camera;
    const double ratio =
        MeanFocal(refined[camera].camera) / MeanFocal(scene.cameras[camera].camera);
    if (reconstruction.IsPlaced(image) && std::max(ratio, 1 / ratio) > kLargeFocalRatio) ++changed;
  }
  if (2 * changed <= reconstruction.CountPlaced()) return false;
  for (std::size_t camera = 0; camera < refined.size(); ++camera)
    scene.cameras[camera].camera = refined[camera].camera;
  return true;
}

}  // namespace

Reconstruction FindFirstPoses(const Scene& scene, std::span<ScenePair> pairs,
                              const AlignmentRuntime& runtime) {
  Scene calibrated = scene;
  runtime.timeline.Time("orient",
                        [&] { EstimateGuessedFocalLengths(calibrated, pairs, runtime.threads); });
  Attempt best = FindPosesWithCameras(calibrated, pairs, runtime);
  for (int restart = 0; restart < kMaxRestarts && !best.is_settled; ++restart) {
    if (!AdoptChangedCameras(best.reconstruction, calibrated)) break;
    for (ScenePair& pair : pairs) pair.pose.reset();
    Attempt next = FindPosesWithCameras(calibrated, pairs, runtime);
    if (!IsBetter(next.reconstruction, best.reconstruction, runtime.threads)) break;
    best = std::move(next);
  }
  return std::move(best.reconstruction);
}

}  // namespace tiepoint
