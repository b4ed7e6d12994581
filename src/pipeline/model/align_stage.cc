#include "pipeline/model/align_stage.h"

#include <algorithm>
#include <numbers>

#include "base/fail.h"
#include "base/median.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/known_poses.h"
#include "pipeline/model/scene_rigs.h"
#include "pipeline/model/stored_descriptors.h"

namespace tiepoint {
namespace {

constexpr int kProgressStepsOfAlignment = 100;
// Held poses that miss the matches by more than this, in pixels of the working image, lose many of
// their points.
constexpr double kMaxMisfitOfGoodPosesPx = kMaxReprojectionError;

void ReconcileKnownPoses(AlignInputs& inputs, Runtime& runtime) {
  Scene& scene = inputs.scene;
  const PoseCheck check = ReconcileKnownPosesAndPairs(scene, inputs.pairs, runtime.threads());
  if (!check.contradiction.empty()) throw Error(check.contradiction);
  const bool holds = scene.policy.known_poses == KnownPoseUse::kHeld;
  if (!check.doubtful_images.empty()) {
    runtime.progress().Warning(
        fmt::format("{} known pose(s) contradict their photos' matches, such as that of {}; {}",
                    check.doubtful_images.size(),
                    inputs.context.images.at(inputs.image_ids[check.doubtful_images[0]]).name,
                    holds ? "they are kept, but --refine-poses would replace them"
                          : "those photos are placed by their matches alone"));
  }
  const View view = scene.ViewOf(0);
  const double misfit_px = check.typical_misfit_radians * MeanFocal(*view.camera) / view.pixel_size;
  if (holds && misfit_px > kMaxMisfitOfGoodPosesPx) {
    runtime.progress().Warning(
        fmt::format("the known poses miss the matches by {:.2f} degrees, and so may give few "
                    "points; --refine-poses lets them move",
                    check.typical_misfit_radians * 180 / std::numbers::pi));
  }
}

void ReportRefinementOfPoses(const KnownPosesByImage& known, const SparseModel& model,
                             Progress& progress) {
  std::vector<double> shifts;
  std::vector<double> turns;
  for (const ModelPiece& piece : model.pieces) {
    for (const auto& [id, pose] : piece.images) {
      if (piece.frame_source != FrameSource::kKnownPoses || !known.contains(id)) continue;
      const CameraPose before = ToCameraPose(known.at(id).pose);
      const CameraPose after = ToCameraPose(pose);
      shifts.push_back((after.centre - before.centre).norm());
      turns.push_back(Eigen::AngleAxisd(after.rotation * before.rotation.transpose()).angle() *
                      180 / std::numbers::pi);
    }
  }
  if (shifts.empty()) return;
  progress.Notice(
      fmt::format("refinement moved the known poses by a median of {:.3g} and {:.2f} degrees, and "
                  "by at most {:.3g} and {:.2f} degrees",
                  MedianOrZero(shifts), MedianOrZero(turns), std::ranges::max(shifts),
                  std::ranges::max(turns)));
}

// A pose that was held keeps its very bits.
void RestoreHeldPoses(const KnownPosesByImage& known, SparseModel& model) {
  for (ModelPiece& piece : model.pieces) {
    if (piece.frame_source != FrameSource::kKnownPoses) continue;
    for (PlacedImage& placed : piece.images) {
      if (const auto found = known.find(placed.image); found != known.end())
        placed.pose = found->second.pose;
    }
  }
}

void NumberByIds(const AlignInputs& inputs, SparseModel& model) {
  const auto to_image_id = [&](std::uint32_t& image) {
    image = static_cast<std::uint32_t>(inputs.image_ids[image]);
  };
  for (ModelPiece& piece : model.pieces) {
    for (RefinedCamera& one : piece.cameras)
      one.camera = static_cast<std::uint32_t>(inputs.camera_ids[one.camera]);
    for (PlacedImage& one : piece.images) to_image_id(one.image);
    for (PointObservation& one : piece.points.observations) to_image_id(one.image);
    std::optional<Georeference>& georeference = piece.georeference;
    if (!georeference) continue;
    for (Georeference::Residual& one : georeference->residuals) to_image_id(one.image);
  }
  for (UnplacedImage& one : model.unplaced) to_image_id(one.image);
}

}  // namespace

SparseModel AlignImages(AlignInputs& inputs, Runtime& runtime, const BundleAdjuster& adjust) {
  runtime.progress().Begin("align", kProgressStepsOfAlignment, "steps");
  int steps_done = 0;
  const auto report_progress = [&](double share) {
    for (; steps_done + 1 <= share * kProgressStepsOfAlignment; ++steps_done)
      runtime.progress().Step();
  };
  StoredDescriptors descriptors(inputs);
  PoseMatchingInputs matching{.barred_pairs = inputs.barred_pairs};
  if (inputs.descriptors_hash) matching.open_descriptors = [&] { return descriptors.Open(); };
  const auto align = [&] {
    return AlignScene(inputs.scene, std::exchange(inputs.pairs, {}),
                      {.threads = runtime.threads(),
                       .timeline = runtime.timeline(),
                       .report_progress = report_progress,
                       .stop = runtime.stop(),
                       .adjust = adjust},
                      matching);
  };
  const auto align_with_known_poses = [&] {
    runtime.timeline().Time("orient", [&] { ReconcileKnownPoses(inputs, runtime); });
    return align();
  };
  SparseModel model = inputs.scene.HasKnownPoses()
                          ? WithErrorSubject(inputs.title_of_poses, align_with_known_poses)
                          : align();
  report_progress(1);
  inputs.lacked_descriptors = !descriptors.failure().empty();
  if (inputs.lacked_descriptors) {
    runtime.progress().Warning(
        fmt::format("{}; so weak photos got no more matches", descriptors.failure()));
  }
  NumberByIds(inputs, model);
  if (inputs.scene.policy.known_poses == KnownPoseUse::kHeld) {
    RestoreHeldPoses(inputs.known_poses, model);
  } else {
    ReportRefinementOfPoses(inputs.known_poses, model, runtime.progress());
  }
  WarnAboutRigs(model, inputs, runtime.progress());
  return model;
}

}  // namespace tiepoint
