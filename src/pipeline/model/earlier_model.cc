#include "pipeline/model/earlier_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/indices.h"
#include "base/median.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/gps_fit.h"
#include "pipeline/model/model_summary.h"

namespace tiepoint {
namespace {

constexpr double kMaxUnremarkableMovePerExtent = 0.02;
// A new fit to GPS is worth telling of if it divides the residuals by this.
constexpr double kMinGainOfNewGpsFit = 1.5;

// The frame may date from when there were too few positions to give it well, or at all.
void WarnIfGpsWouldFitBetter(const ModelPiece& piece, const AlignInputs& inputs,
                             Progress& progress) {
  const bool has_scale_of_rig = piece.frame_source == FrameSource::kRig;
  if (piece.frame_source != FrameSource::kArbitrary && !has_scale_of_rig) return;
  const auto numbers = IndicesById(inputs.image_ids);
  std::vector<LocatedImage> located;
  for (const auto& [id, pose] : piece.images) {
    if (const std::optional<GpsFix>& gps = inputs.scene.images[numbers.at(id)].gps)
      located.push_back({id, ToCameraPose(pose).centre, *gps});
  }
  const std::optional<GpsFit> fit = FitToGps(located, has_scale_of_rig);
  if (!fit) return;
  const auto median_residual_of = [&](const Georeference& georeference) {
    return SummarizeGpsFit(georeference, inputs.context).median_residual_m;
  };
  const double residual = median_residual_of(fit->georeference);
  if (piece.georeference &&
      median_residual_of(*piece.georeference) < kMinGainOfNewGpsFit * residual)
    return;
  progress.Warning(
      fmt::format("the photos' GPS positions would fit another frame better, to {:.2f} m; `align "
                  "--restart` takes that",
                  residual));
}

// The centres of the cameras that two pieces share, as columns.
struct SharedCentres {
  SharedCentres(const ModelPiece& earlier, const ModelPiece& piece)
      : before(3, piece.images.size()), after(3, piece.images.size()) {
    std::unordered_map<std::uint32_t, Eigen::Vector3d> centres;
    for (const auto& [id, pose] : earlier.images) centres[id] = ToCameraPose(pose).centre;
    Eigen::Index count = 0;
    for (const auto& [id, pose] : piece.images) {
      if (!centres.contains(id) || !centres[id].allFinite()) continue;
      before.col(count) = centres[id];
      after.col(count++) = ToCameraPose(pose).centre;
    }
    before.conservativeResize(3, count);
    after.conservativeResize(3, count);
  }

  // If the centres have grown or shrunk remarkably about their mean, this undoes that and returns
  // the factor.
  std::optional<double> UndoChangeOfScale() {
    if (before.cols() < 2) return std::nullopt;
    const Eigen::Vector3d earlier_mean = before.rowwise().mean();
    const Eigen::Vector3d mean = after.rowwise().mean();
    const double scale = (after.colwise() - mean).norm() / (before.colwise() - earlier_mean).norm();
    if (!std::isnormal(scale) || std::abs(scale - 1) <= kMaxUnremarkableMovePerExtent)
      return std::nullopt;
    after = ((after.colwise() - mean) / scale).colwise() + mean;
    return scale;
  }

  Eigen::Matrix3Xd before;
  Eigen::Matrix3Xd after;
};

std::string DescribeScaleFromRig(const ModelPiece& earlier, double scale) {
  return fmt::format("the model is {:.4g} times as large as before, since {}; otherwise ", scale,
                     earlier.frame_source == FrameSource::kRig
                         ? "the rig's baselines give another scale, as when their unit has changed"
                         : "the rig now gives it its scale");
}

}  // namespace

StoredModel ReadEarlierModel(const ReadModel& database, Hash digest) {
  StoredModel earlier = database.ModelWithoutPoints();
  // A model of the same inputs has been damaged, and so is no start.
  if (earlier.inputs == digest) earlier.method = 0;
  return earlier;
}

void AddEarlierModelToScene(const StoredModel& earlier, AlignInputs& inputs) {
  Scene& scene = inputs.scene;
  scene.policy.starts_from_earlier_poses = earlier.method == inputs.MethodDigest();
  const auto image_numbers = IndicesById(inputs.image_ids);
  const auto camera_numbers = IndicesById(inputs.camera_ids);
  for (const ModelPiece& piece : earlier.model.pieces) {
    const auto number = static_cast<std::uint32_t>(scene.policy.earlier_frames.size());
    EarlierFrame& frame =
        scene.policy.earlier_frames.emplace_back(EarlierFrame{piece.frame_source});
    if (piece.georeference) frame.origin = piece.georeference->origin;
    for (const auto& [id, stored] : piece.images) {
      const CameraPose pose = ToCameraPose(stored);
      if (image_numbers.contains(id) && pose.centre.allFinite() && pose.rotation.isUnitary())
        scene.images[image_numbers.at(id)].earlier_pose = {number, pose};
    }
    for (const auto& [id, params] : piece.cameras) {
      if (!camera_numbers.contains(id)) continue;
      SceneCamera& one = scene.cameras[camera_numbers.at(id)];
      if (one.earlier_params.empty() &&
          WhyCameraParametersAreInvalid(one.camera.model, params).empty())
        one.earlier_params = params;
    }
  }
}

void ReportOnEarlierFrame(const SparseModel& earlier, const SparseModel& model,
                          const AlignInputs& inputs, Progress& progress) {
  if (earlier.pieces.empty() || model.pieces.empty() || inputs.scene.HasKnownPoses()) return;
  SharedCentres centres(earlier.pieces.front(), model.pieces.front());
  const std::optional<double> scale = model.pieces.front().frame_source == FrameSource::kRig
                                          ? centres.UndoChangeOfScale()
                                          : std::nullopt;
  Eigen::AlignedBox3d extent;
  std::vector<double> moves;
  for (Eigen::Index i = 0; i < centres.before.cols(); ++i) {
    extent.extend(centres.before.col(i));
    moves.push_back((centres.after.col(i) - centres.before.col(i)).norm());
  }
  const double width = moves.empty() ? 0 : extent.diagonal().norm();
  // A frame that was kept cannot have moved most cameras by much of their extent.
  if (!(MedianOrZero(moves) < width / 2)) {
    return progress.Warning(
        "the model has a new frame, since too little of the stored model is in its largest piece");
  }
  const double largest = std::ranges::max(moves) / width;
  const std::string message = fmt::format(
      "{} keeps its frame; its {} earlier cameras have moved by up to {:.2f}% of their "
      "extent",
      scale ? DescribeScaleFromRig(earlier.pieces.front(), *scale) + "it" : "the model",
      moves.size(), 100 * largest);
  if (scale || largest > kMaxUnremarkableMovePerExtent) {
    progress.Warning(message);
  } else {
    progress.Notice(message);
  }
  WarnIfGpsWouldFitBetter(model.pieces.front(), inputs, progress);
}

}  // namespace tiepoint
