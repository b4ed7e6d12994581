// Known poses that lie too far apart to share points, or are too rough, start nothing. The images
// are then aligned without them, and the result is fitted to them.

#include "multiview/alignment/known_poses.h"

#include "base/pooled_for.h"
#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/focal_lengths.h"
#include "multiview/alignment/starts.h"
#include "multiview/alignment/world_frame.h"

namespace tiepoint {
namespace {

std::vector<std::optional<CameraPose>> KnownPosesOfImages(const Scene& scene) {
  std::vector<std::optional<CameraPose>> poses(scene.images.size());
  std::ranges::transform(scene.images, poses.begin(), &SceneImage::known_pose);
  return poses;
}

// A pose that is to be refined, and that the reconstruction has found for itself, stays.
void PlaceAtKnownPoses(const Scene& scene, Reconstruction& reconstruction) {
  const bool holds = scene.policy.known_poses == KnownPoseUse::kHeld;
  for (std::uint32_t image = 0; image < scene.images.size(); ++image) {
    const std::optional<CameraPose>& pose = scene.images[image].known_pose;
    if (!pose) continue;
    if (holds || !reconstruction.IsPlaced(image)) reconstruction.Place(image, *pose);
    if (holds) reconstruction.bundle.images[image].freedom = PoseFreedom::kFixed;
    reconstruction.anchored_images.push_back(image);
  }
}

}  // namespace

PoseCheck ReconcileKnownPosesAndPairs(Scene& scene, std::vector<ScenePair>& pairs, int threads) {
  EstimateGuessedFocalLengths(scene, pairs, threads);
  std::vector<MatchedPair*> posed;
  for (auto& [pair, pose] : pairs) {
    if (scene.images[pair.first].known_pose && scene.images[pair.second].known_pose)
      posed.push_back(&pair);
  }
  std::vector<SampledPair> sampled(posed.size());
  OpenMpParallelForInChunks(posed.size(), threads, [&](std::size_t i) {
    const auto& [first, second, inliers, unguided_count] = *posed[i];
    sampled[i] = {first, second, unguided_count,
                  SampleBearings(scene.ViewOf(first), scene.ViewOf(second),
                                 std::span(inliers).first(unguided_count))};
  });
  PoseCheck check = CheckKnownPoses(KnownPosesOfImages(scene), sampled, scene.policy.known_poses);
  for (const std::size_t i : check.false_pairs) posed[i]->inliers.clear();
  std::erase_if(pairs, [](const ScenePair& pair) { return pair.matches.inliers.empty(); });
  if (scene.policy.known_poses == KnownPoseUse::kRefined) {
    for (const std::uint32_t image : check.doubtful_images) scene.images[image].known_pose.reset();
  }
  return check;
}

Reconstruction StartFromKnownPoses(const Scene& scene, std::span<ScenePair> pairs,
                                   const AlignmentRuntime& runtime) {
  Reconstruction direct(scene);
  if (pairs.empty()) return direct;
  const MeasuredTracks tracks = runtime.timeline.Time(
      "tracks", [&] { return FirstTracks(scene, pairs, {}, runtime.threads); });
  runtime.report_progress(0.2);
  PlaceAtKnownPoses(scene, direct);
  RefineAndGrow(direct, tracks, runtime);
  const bool is_done = scene.policy.known_poses == KnownPoseUse::kHeld
                           ? direct.CountPlaced() == scene.images.size()
                           : IsWellSupported(direct, tracks, runtime.threads);
  if (is_done) return direct;

  Reconstruction fitted = FindFirstPoses(scene, pairs, runtime);
  if (!FitToTargetPoses(scene, KnownPosesOfImages(scene), fitted)) return direct;
  PlaceAtKnownPoses(scene, fitted);
  RefineAndGrow(fitted, tracks, runtime);
  return std::move(IsBetter(fitted, direct, runtime.threads) ? fitted : direct);
}

}  // namespace tiepoint
