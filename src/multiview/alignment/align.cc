// Each connected group of images gets first poses, and more matches where those are weak. It is
// then finished on tracks that are built again from the inliers that agree with the poses. The
// images that a group leaves over may form groups of their own. docs/align.md explains the method.

#include "multiview/alignment/align.h"

#include <algorithm>
#include <numeric>

#include "geometry/cameras/long_lens.h"
#include "multiview/alignment/agreeing_inliers.h"
#include "multiview/alignment/evidence.h"
#include "multiview/alignment/image_group.h"
#include "multiview/alignment/known_poses.h"
#include "multiview/alignment/model_piece.h"
#include "multiview/alignment/pose_matching.h"
#include "multiview/alignment/principal_points.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/refuted_links.h"
#include "multiview/alignment/scene_tracks.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/rigs/rig_start.h"

namespace tiepoint {
namespace {

// The last adjustment takes about this many measurements in all, within these bounds for each
// image.
constexpr std::size_t kLastMeasurements = 4'000'000;
constexpr std::size_t kMinLastMeasurementsPerImage = 500;
constexpr std::size_t kMaxLastMeasurementsPerImage = 4000;

// Under a long lens, a ring of images can bend at two weak links, whose pairs fit any angle. The
// tracks that this breaks are too far off for the usual loss to feel them.
void StraightenRefutedLinks(Reconstruction& reconstruction, const MeasuredTracks& tracks,
                            const AlignmentRuntime& runtime) {
  const int threads = runtime.threads;
  if (std::ranges::none_of(reconstruction.bundle.cameras, IsLongLens, &BundleCamera::camera) ||
      FindRefutedLinks(reconstruction, tracks, threads).links.empty()) {
    return;
  }
  Reconstruction trial = reconstruction;
  RefineFromWideLoss(trial, tracks, runtime);
  if (MeasureSupport(trial, tracks, threads) > MeasureSupport(reconstruction, tracks, threads))
    reconstruction = std::move(trial);
}

void FinishReconstruction(Reconstruction& reconstruction, const Scene& scene,
                          std::span<const ScenePair> pairs, const AlignmentRuntime& runtime) {
  const int threads = runtime.threads;
  if (scene.policy.refines_principal_points)
    FreePrincipalPointsIfDetermined(reconstruction, runtime);
  runtime.report_progress(0.6);
  const std::size_t per_image =
      std::clamp(kLastMeasurements / reconstruction.CountPlaced(), kMinLastMeasurementsPerImage,
                 kMaxLastMeasurementsPerImage);
  const auto [best, all] = runtime.timeline.Time("tracks", [&] {
    const SceneTracks tracks(
        scene, KeepInliersThatAgreeWithPoses(scene, pairs, reconstruction, threads), threads);
    return std::pair(tracks.MeasureBest(static_cast<int>(per_image)), tracks.MeasureAll());
  });
  runtime.report_progress(0.7);
  PolishReconstruction(reconstruction, best, runtime);
  StraightenRefutedLinks(reconstruction, best, runtime);
  runtime.report_progress(0.9);
  RemoveUnsupportedImages(reconstruction, best, threads);
  reconstruction.bundle.points = runtime.timeline.Time("triangulate", [&] {
    return Triangulate(all, reconstruction, kMaxReprojectionError, threads).points;
  });
}

Reconstruction StartGroup(ImageGroup& group, const PoseMatchingInputs& matching,
                          const AlignmentRuntime& runtime) {
  if (group.scene.HasRigs()) return StartWithRigs(group, matching, runtime);
  return StartFromKnownOrEarlierPoses(group.scene, group.pairs, runtime);
}

std::vector<std::uint32_t> NumbersBelow(std::size_t count) {
  std::vector<std::uint32_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

SparseModel AlignScene(const Scene& scene, std::vector<ScenePair> pairs,
                       const AlignmentRuntime& runtime, const PoseMatchingInputs& matching) {
  std::vector<ImageGroup> groups =
      SplitIntoConnectedGroups({scene, std::move(pairs), NumbersBelow(scene.images.size()),
                                NumbersBelow(scene.cameras.size())});
  SparseModel model;
  std::vector<std::optional<UnplacedReason>> why_unplaced(scene.images.size(),
                                                          UnplacedReason::kNoPairs);
  double images_done = 0;
  for (std::size_t next = 0; next < groups.size(); ++next) {
    ImageGroup group = std::move(groups[next]);
    const auto size = static_cast<double>(group.original_images.size());
    AlignmentRuntime for_group = runtime;
    for_group.report_progress = [&](double share) {
      runtime.report_progress(std::min(1.0, (images_done + share * size) / scene.images.size()));
    };
    Reconstruction reconstruction = StartGroup(group, matching, for_group);
    if (reconstruction.CountPlaced() > 0) {
      MatchFromPoses(group, reconstruction, matching, for_group);
      FinishReconstruction(reconstruction, group.scene, group.pairs, for_group);
    }
    // Finishing may have removed all images, and held poses may show no point.
    if (reconstruction.CountPlaced() > 0 && reconstruction.bundle.points.size() > 0) {
      model.pieces.push_back(PieceOf(reconstruction, group, runtime.threads));
      std::ranges::move(LeftoverGroups(group, reconstruction), std::back_inserter(groups));
    } else {
      for (std::optional<UnplacedReason>& reason : reconstruction.why_unplaced)
        reason = reason.value_or(UnplacedReason::kTooFewPoints);
    }
    images_done += size;
    // The first reason stands, since it tells why the image is not in the larger piece.
    for (std::size_t image = 0; image < group.original_images.size(); ++image) {
      std::optional<UnplacedReason>& reason = why_unplaced[group.original_images[image]];
      if (reconstruction.IsPlaced(image) || reason == UnplacedReason::kNoPairs)
        reason = reconstruction.why_unplaced[image];
    }
  }
  std::ranges::stable_sort(model.pieces, std::greater(),
                           [](const ModelPiece& piece) { return piece.images.size(); });
  for (std::uint32_t image = 0; image < why_unplaced.size(); ++image) {
    if (const std::optional<UnplacedReason> reason = why_unplaced[image])
      model.unplaced.push_back({image, *reason});
  }
  return model;
}

}  // namespace tiepoint
