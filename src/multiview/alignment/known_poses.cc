// Known poses that lie too far apart to share points, or are too rough, start nothing. The images
// are then aligned without them, and the result is fitted to them. It counts only if it then lies
// near them, since among look-alikes a folded model explains more matches than the true one.

#include "multiview/alignment/known_poses.h"

#include <algorithm>

#include "base/fail.h"
#include "base/openmp_for.h"
#include "geometry/calibration/camera_changes.h"
#include "geometry/solvers/angles.h"
#include "multiview/adjustment/measurement_index.h"
#include "multiview/alignment/earlier_poses.h"
#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/focal_lengths.h"
#include "multiview/alignment/starts.h"
#include "multiview/alignment/stations.h"
#include "multiview/alignment/world_frame.h"

namespace tiepoint {
namespace {

// A pose is near its known one within 10 degrees, and within this share of its depth.
constexpr double kMaxTurnFromKnownPose = 0.175;
constexpr double kMaxShiftFromKnownPosePerDepth = 0.25;
constexpr double kMinShareOfPosesNearKnownOnes = 0.9;
constexpr std::size_t kPointsPerVirtualPair = 15;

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

// Returns the placed images that have a known pose and enough points to confirm one.
std::vector<std::uint32_t> ConfirmedKnownImages(const Scene& scene,
                                                const Reconstruction& reconstruction) {
  const MeasurementIndex index(reconstruction.bundle.points.tracks, scene.images.size());
  std::vector<std::uint32_t> confirmed;
  for (std::uint32_t image = 0; image < scene.images.size(); ++image) {
    if (scene.images[image].known_pose && index[image].size() >= kMinPointsPerImage)
      confirmed.push_back(image);
  }
  return confirmed;
}

bool LiesNearKnownPoses(const Scene& scene, const Reconstruction& fitted) {
  const Bundle& bundle = fitted.bundle;
  const MeasurementIndex index(bundle.points.tracks, bundle.images.size());
  const auto is_near = [&](std::uint32_t image) {
    const CameraPose& pose = bundle.images[image].pose;
    const CameraPose known = scene.images[image].known_pose.value_or(pose);
    return AngleBetweenRotations(pose.rotation, known.rotation) < kMaxTurnFromKnownPose &&
           (pose.centre - known.centre).norm() <
               kMaxShiftFromKnownPosePerDepth * MedianDepthOf(bundle, index, image);
  };
  const std::vector<std::uint32_t> images = ConfirmedKnownImages(scene, fitted);
  return std::ranges::count_if(images, is_near) >= kMinShareOfPosesNearKnownOnes * images.size();
}

// Checks the known poses against a reconstruction that was made without them. Any two of its images
// can be compared, by the bearings that they would have of the same points.
[[noreturn]] void FailAsContradictedBy(const Reconstruction& free, const Scene& scene) {
  const Bundle& bundle = free.bundle;
  const std::vector<std::uint32_t> images = ConfirmedKnownImages(scene, free);
  std::vector<SampledPair> pairs;
  for (std::size_t i = 1; i < images.size(); ++i) {
    SampledPair& pair =
        pairs.emplace_back(SampledPair{images[i - 1], images[i], kPointsPerVirtualPair});
    for (std::size_t sample = 0; sample < kPointsPerVirtualPair; ++sample) {
      const Eigen::Vector3d& point =
          bundle.points.positions[sample * bundle.points.size() / kPointsPerVirtualPair];
      pair.bearings.push_back({bundle.images[pair.first].pose.InCameraFrame(point).normalized(),
                               bundle.images[pair.second].pose.InCameraFrame(point).normalized()});
    }
  }
  const PoseCheck check =
      CheckKnownPoses(KnownPosesOfImages(scene), pairs, {.are_focal_lengths_given = true});
  if (!check.contradiction.empty()) throw Error(check.contradiction);
  Fail("the poses contradict the matches; {}", kAdviceOnUnexplainedPoses);
}

}  // namespace

PoseCheck ReconcileKnownPosesAndPairs(Scene& scene, std::vector<ScenePair>& pairs, int threads) {
  EstimateGuessedFocalLengths(scene, pairs, threads);
  std::vector<ScenePair*> posed;
  for (ScenePair& pair : pairs) {
    if (scene.images[pair.matches.first].known_pose && scene.images[pair.matches.second].known_pose)
      posed.push_back(&pair);
  }
  std::vector<SampledPair> sampled(posed.size());
  OpenMpParallelForInChunks(posed.size(), threads, [&](std::size_t i) {
    const MatchedPair& pair = posed[i]->matches;
    sampled[i] = {pair.first, pair.second, pair.unguided_count,
                  SampleBearings(scene.ViewOf(pair.first), scene.ViewOf(pair.second),
                                 pair.UnguidedInliers())};
  });
  const bool has_given_camera = std::ranges::any_of(scene.cameras, &SceneCamera::is_fixed);
  PoseCheck check = CheckKnownPoses(KnownPosesOfImages(scene), sampled,
                                    {scene.policy.known_poses, has_given_camera});
  if (check.focal_scale != 1) {
    for (SceneCamera& one : scene.cameras)
      one.camera = WithScaledFocal(one.camera, check.focal_scale);
    for (ScenePair& pair : pairs) pair.pose.reset();
  }
  for (const std::size_t i : check.false_pairs) {
    if (!posed[i]->is_kept) posed[i]->matches.inliers.clear();
  }
  std::erase_if(pairs, [](const ScenePair& pair) { return pair.matches.inliers.empty(); });
  if (scene.policy.known_poses == KnownPoseUse::kRefined) {
    for (const std::uint32_t image : check.doubtful_images) scene.images[image].known_pose.reset();
  }
  return check;
}

Reconstruction StartFromKnownOrEarlierPoses(const Scene& scene, std::span<ScenePair> pairs,
                                            const AlignmentRuntime& runtime) {
  if (!scene.HasKnownPoses()) return StartFromEarlierPoses(scene, pairs, runtime);
  Reconstruction direct(scene);
  if (pairs.empty()) return direct;
  const MeasuredTracks tracks = FirstTracks(scene, pairs, runtime);
  runtime.report_progress(0.2);
  PlaceAtKnownPoses(scene, direct);
  RefineAndGrow(direct, tracks, runtime);
  const bool is_done =
      scene.policy.known_poses == KnownPoseUse::kHeld
          ? direct.CountPlaced() == scene.images.size() &&
                2 * ConfirmedKnownImages(scene, direct).size() >= direct.anchored_images.size()
          : IsWellSupported(scene, direct, tracks, runtime.threads);
  if (is_done) return direct;

  Reconstruction fitted = FindFirstPoses(scene, pairs, runtime);
  if (!FitToTargetPoses(scene, KnownPosesOfImages(scene), fitted)) return direct;
  if (!LiesNearKnownPoses(scene, fitted)) {
    if (2 * ConfirmedKnownImages(scene, direct).size() < ConfirmedKnownImages(scene, fitted).size())
      FailAsContradictedBy(fitted, scene);
    return direct;
  }
  PlaceAtKnownPoses(scene, fitted);
  RefineAndGrow(fitted, tracks, runtime);
  return std::move(IsBetter(fitted, direct, tracks, runtime.threads) ? fitted : direct);
}

}  // namespace tiepoint
