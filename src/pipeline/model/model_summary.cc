#include "pipeline/model/model_summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/median.h"
#include "export/model_rigs.h"
#include "geometry/cameras/absolute_pose.h"
#include "multiview/alignment/model_piece.h"

namespace tiepoint {
namespace {

RigSummary SummarizeRig(const ModelRig& rig, const ModelPiece& piece, const ModelContext& context) {
  RigSummary summary{.id = rig.id, .frames = rig.frames.size(), .scale = rig.scale};
  for (const ModelMount& mount : rig.mounts) {
    summary.mounts.push_back({mount.camera, NameOfFirstImageOf(mount.camera, piece, context),
                              ToAbsolutePose(mount.pose), mount.is_as_given});
  }
  return summary;
}

PieceSummary SummarizePiece(const ModelPiece& piece, const ModelContext& context) {
  const std::vector<float>& errors = piece.points.errors_px;
  PieceSummary summary{
      .cameras = piece.cameras,
      .points = piece.points.size(),
      .observations = piece.points.observations.size(),
      .mean_error_px = std::accumulate(errors.begin(), errors.end(), 0.0) / errors.size(),
      .frame_source = piece.frame_source};
  for (const PlacedImage& placed : piece.images)
    summary.names.push_back(context.images.at(placed.image).name);
  for (const std::uint32_t image : UnconfirmedImagesOf(piece))
    summary.unconfirmed.push_back(context.images.at(image).name);
  if (piece.georeference) summary.gps = SummarizeGpsFit(*piece.georeference, context);
  const RigsOfPiece found(piece, context);
  for (const ModelRig& rig : found.rigs) {
    if (rig.mounts.size() > 1) summary.rigs.push_back(SummarizeRig(rig, piece, context));
  }
  for (const ImageId image : found.loose_images)
    summary.loose.push_back(context.images.at(image).name);
  return summary;
}

}  // namespace

GpsFitSummary SummarizeGpsFit(const Georeference& georeference, const ModelContext& context) {
  GpsFitSummary summary{.origin = georeference.origin};
  std::vector<double> distances;
  for (const auto& [image, offset] : georeference.residuals) {
    summary.residuals.emplace_back(context.images.at(image).name, offset);
    distances.push_back(std::hypot(offset[0], offset[1], offset[2]));
    summary.max_residual_m = std::max(summary.max_residual_m, distances.back());
  }
  summary.median_residual_m = MedianOrZero(std::move(distances));
  return summary;
}

const std::string& NameOfFirstImageOf(CameraId camera, const ModelPiece& piece,
                                      const ModelContext& context) {
  const auto first = std::ranges::find(piece.images, camera, [&](const PlacedImage& one) {
    return context.images.at(one.image).camera;
  });
  return context.images.at(first->image).name;
}

ModelSummary::ModelSummary(const SparseModel& model, const ModelContext& context)
    : images(context.images.size()) {
  for (const ModelPiece& piece : model.pieces) pieces.push_back(SummarizePiece(piece, context));
  for (const auto [image, reason] : model.unplaced)
    unplaced.emplace_back(context.images.at(image).name, reason);
}

}  // namespace tiepoint
