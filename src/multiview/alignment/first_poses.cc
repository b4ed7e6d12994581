#include "multiview/alignment/first_poses.h"

#include <algorithm>

#include "base/openmp_for.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/focal_lengths.h"
#include "multiview/alignment/panorama.h"
#include "multiview/alignment/relative_poses.h"
#include "multiview/alignment/scene_tracks.h"
#include "multiview/alignment/starts.h"

namespace tiepoint {
namespace {

// The first poses rest on about this many measurements in all, within these bounds for each image.
// Rough poses take the lower bound.
constexpr std::size_t kFirstMeasurements = 20'000;
constexpr std::size_t kMinFirstMeasurementsPerImage = 300;
constexpr std::size_t kMaxFirstMeasurementsPerImage = 1000;

// A focal length that changes by this factor has given the pairs poses that are degrees off.
constexpr double kLargeFocalRatio = 1.15;
constexpr int kMaxRestarts = 3;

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
  MeasuredTracks tracks;
  // This is true if starting again with other cameras is not worth its time.
  bool is_settled;
};

Attempt FindPosesWithCameras(const Scene& scene, std::span<ScenePair> pairs,
                             const AlignmentRuntime& runtime) {
  StartingPoint start{scene, pairs, {}, std::vector<double>(pairs.size()), {}};
  runtime.timeline.Time("orient", [&] {
    EstimateMissingPoses(scene, pairs, runtime.threads);
    OpenMpParallelForInChunks(pairs.size(), runtime.threads, [&](std::size_t i) {
      start.parallax_of_pair[i] = ParallaxOfForeground(scene, pairs[i]);
    });
    start.orientation = OrientImages(scene, pairs, runtime.threads);
  });
  runtime.ThrowIfStopped();
  runtime.report_progress(0.1);
  start.tracks = FirstTracks(scene, pairs, runtime, start.orientation.is_pair_consistent);
  runtime.report_progress(0.2);
  if (IsPanorama(scene, pairs, start.orientation, start.tracks, runtime))
    std::ranges::fill(start.parallax_of_pair, 0);
  Reconstruction reconstruction = BestOfStarts(start, runtime);
  BlameMissingParallax(start, reconstruction);
  const bool is_settled = IsSettled(scene, reconstruction, start.tracks, runtime.threads);
  return {std::move(reconstruction), std::move(start.tracks), is_settled};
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

MeasuredTracks FirstTracks(const Scene& scene, std::span<const ScenePair> pairs,
                           const AlignmentRuntime& runtime,
                           std::span<const std::uint8_t> is_pair_consistent) {
  return runtime.timeline.Time("tracks", [&] {
    std::vector<MatchedPair> consistent(pairs.size());
    OpenMpParallelForInChunks(pairs.size(), runtime.threads, [&](std::size_t i) {
      if (is_pair_consistent.empty() || is_pair_consistent[i] != 0)
        consistent[i] = pairs[i].matches;
    });
    std::erase_if(consistent, [](const MatchedPair& pair) { return pair.inliers.empty(); });
    const std::size_t share = scene.policy.is_rough ? 0 : kFirstMeasurements / scene.images.size();
    const std::size_t per_image =
        std::clamp(share, kMinFirstMeasurementsPerImage, kMaxFirstMeasurementsPerImage);
    return SceneTracks(scene, std::move(consistent), runtime.threads)
        .MeasureBest(static_cast<int>(per_image));
  });
}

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
    if (!IsBetter(next.reconstruction, best.reconstruction, next.tracks, runtime.threads)) break;
    best = std::move(next);
  }
  return std::move(best.reconstruction);
}

}  // namespace tiepoint
