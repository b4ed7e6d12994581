// The earlier poses must not lock an error in. A new photo may close a loop that has drifted, or a
// few photos may have given a wrong focal length. So unless the result explains everything, the
// images are also aligned afresh, and the better result wins.

#include "multiview/alignment/earlier_poses.h"

#include "base/openmp_for.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/first_poses.h"
#include "multiview/alignment/starts.h"

namespace tiepoint {
namespace {

// A pair with fewer unguided inliers than this may disagree with the poses because it is false.
constexpr std::size_t kMinInliersOfTellingPair = 50;

Reconstruction PlacedAtEarlierPoses(Scene scene, std::span<const std::optional<CameraPose>> poses) {
  // A guess is no prior worth keeping, but EXIF's focal length is.
  for (SceneCamera& one : scene.cameras) {
    if (!one.camera.focal_known && !one.earlier_params.empty())
      one.camera.params = one.earlier_params;
  }
  Reconstruction reconstruction(scene);
  for (std::size_t camera = 0; camera < scene.cameras.size(); ++camera) {
    const SceneCamera& one = scene.cameras[camera];
    if (!one.is_fixed && !one.earlier_params.empty())
      reconstruction.bundle.cameras[camera].camera.params = one.earlier_params;
  }
  for (std::size_t image = 0; image < poses.size(); ++image) {
    if (const std::optional<CameraPose>& pose = poses[image]) reconstruction.Place(image, *pose);
  }
  return reconstruction;
}

// All images must be placed.
bool ExplainsEveryStrongPair(const Bundle& bundle, const Scene& scene,
                             std::span<const ScenePair> pairs, int threads) {
  const auto refined_view_of = [&](std::uint32_t image) {
    View view = scene.ViewOf(image);
    view.camera = &bundle.cameras[bundle.images[image].camera].camera;
    return view;
  };
  const auto count_if_unexplained = [&](std::size_t i) {
    const MatchedPair& pair = pairs[i].matches;
    if (pair.unguided_count < kMinInliersOfTellingPair) return 0;
    const View view = refined_view_of(pair.first);
    const double misfit =
        MisfitOfPoses(bundle.images[pair.first].pose, bundle.images[pair.second].pose,
                      SampleBearings(view, refined_view_of(pair.second), pair.UnguidedInliers()));
    return misfit * MeanFocal(*view.camera) > kMaxReprojectionError * view.pixel_size ? 1 : 0;
  };
  return OpenMpParallelSum(pairs.size(), threads, count_if_unexplained) == 0;
}

}  // namespace

std::optional<std::uint32_t> FirstEarlierPieceOf(const Scene& scene,
                                                 const std::vector<bool>& images) {
  std::vector<std::size_t> counts(scene.policy.earlier_frames.size());
  for (std::size_t image = 0; image < images.size(); ++image) {
    const std::optional<EarlierPose>& earlier = scene.images[image].earlier_pose;
    if (earlier && images[image]) ++counts[earlier->piece];
  }
  const auto first = std::ranges::find_if(counts, [](std::size_t count) { return count >= 2; });
  if (first == counts.end()) return std::nullopt;
  return first - counts.begin();
}

std::vector<std::optional<CameraPose>> PosesInEarlierPiece(const Scene& scene,
                                                           std::uint32_t piece) {
  std::vector<std::optional<CameraPose>> poses(scene.images.size());
  for (std::size_t image = 0; image < poses.size(); ++image) {
    const std::optional<EarlierPose>& earlier = scene.images[image].earlier_pose;
    if (earlier && earlier->piece == piece) poses[image] = earlier->pose;
  }
  return poses;
}

Reconstruction StartFromEarlierPoses(const Scene& scene, std::span<ScenePair> pairs,
                                     const AlignmentRuntime& runtime) {
  const std::optional<std::uint32_t> piece =
      FirstEarlierPieceOf(scene, std::vector<bool>(scene.images.size(), true));
  if (!piece || !scene.policy.starts_from_earlier_poses)
    return FindFirstPoses(scene, pairs, runtime);
  const int threads = runtime.threads;
  const MeasuredTracks tracks = FirstTracks(scene, pairs, runtime);
  runtime.report_progress(0.2);
  const std::vector<std::optional<CameraPose>> earlier = PosesInEarlierPiece(scene, *piece);
  Reconstruction continued = PlacedAtEarlierPoses(scene, earlier);
  RefineAndGrow(continued, tracks, runtime);
  if (continued.CountPlaced() == scene.images.size() &&
      IsSettled(scene, continued, tracks, threads) &&
      ExplainsEveryStrongPair(continued.bundle, scene, pairs, threads)) {
    return continued;
  }
  Reconstruction fresh = FindFirstPoses(scene, pairs, runtime);
  // The two can be compared only on the same tracks.
  if (fresh.CountPlaced() > 0) RefineAndGrow(fresh, tracks, runtime);
  return std::move(IsBetter(continued, fresh, tracks, threads) ? continued : fresh);
}

}  // namespace tiepoint
