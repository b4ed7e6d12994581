#include "model_text.h"

#include <cmath>
#include <numbers>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/info/wording.h"

namespace tiepoint::cli {
namespace {

void AddPositionsLines(const PositionsSummary& positions, LabelledLines& lines) {
  lines.Add("Positions", "the median residual of {} is {:.3g}, and the largest {:.3g}",
            CountWithNoun(positions.residuals.size(), "position"), positions.median_residual,
            positions.max_residual);
  std::vector<std::string> outliers;
  for (const auto& [name, offset, is_outlier] : positions.residuals) {
    if (is_outlier)
      outliers.push_back(fmt::format("{}: {:.3g} from its position", name,
                                     std::hypot(offset[0], offset[1], offset[2])));
  }
  lines.AddEach("Outliers", outliers);
}

void AddRigLines(const PieceSummary& piece, LabelledLines& lines) {
  for (const RigSummary& rig : piece.rigs) {
    lines.Add("Rig", "{} cameras in {}, relative to the camera of {}", rig.mounts.size(),
              CountWithNoun(rig.frames, "frame"), rig.mounts[0].first_name);
    for (const RigSummary::Mount& mount : std::span(rig.mounts).subspan(1)) {
      const CameraPose pose = ToCameraPose(mount.cam_from_rig);
      lines.Add("", "{}: turned {:.2f} degrees, at {:.4f}, {:.4f}, {:.4f}, {}", mount.first_name,
                Eigen::AngleAxisd(pose.rotation).angle() * 180 / std::numbers::pi, pose.centre.x(),
                pose.centre.y(), pose.centre.z(), mount.is_as_given ? "as given" : "estimated");
    }
  }
  if (!piece.loose.empty())
    lines.Add("Loose", "not held by their rig: {}", JoinFirstFewNames(piece.loose));
}

void AddFrameLines(const PieceSummary& piece, LabelledLines& lines) {
  const bool has_scale_of_rig = piece.frame_source == FrameSource::kRig;
  if (piece.frame_source != FrameSource::kArbitrary && !has_scale_of_rig) {
    lines.Add("Frame", "that of the known {}",
              piece.frame_source == FrameSource::kKnownPoses ? "poses" : "positions");
    if (piece.positions) AddPositionsLines(*piece.positions, lines);
    if (!piece.unconfirmed.empty())
      lines.Add("", "too few points confirm the poses of {}", JoinFirstFewNames(piece.unconfirmed));
    return;
  }
  const std::optional<GpsFitSummary>& gps = piece.gps;
  if (!gps) {
    return lines.Add("Frame", "centred and upright, {}",
                     has_scale_of_rig ? "in the unit of the rig" : "at an arbitrary scale");
  }
  const GpsFix& origin = gps->origin;
  lines.Add("Frame", "metres east, north and up from {:.7f}, {:.7f}{}", origin.latitude_degrees,
            origin.longitude_degrees,
            origin.altitude_m ? fmt::format(", {:.2f} m", *origin.altitude_m) : "");
  lines.Add("GPS", "the median residual of {} is {:.2f} m, and the largest {:.2f} m",
            CountWithNoun(gps->residuals.size(), "position"), gps->median_residual_m,
            gps->max_residual_m);
}

}  // namespace

void AddModelLines(const ModelSummary& model, LabelledLines& lines) {
  lines.Add("Placed", "{} of {}{}", model.CountPlaced(), CountWithNoun(model.images, "image"),
            model.pieces.size() > 1 ? fmt::format(", in {} pieces", model.pieces.size()) : "");
  for (std::size_t number = 0; number < model.pieces.size(); ++number) {
    const PieceSummary& piece = model.pieces[number];
    lines.Add("Model", "{}: {}, {}, {:.1f} observations a point, {:.2f} px mean error",
              (model.folder / std::to_string(number)).string(),
              CountWithNoun(piece.names.size(), "image"), CountWithNoun(piece.points, "point"),
              piece.MeanTrackLength(), piece.mean_error_px);
    if (number > 0) lines.Add("", "{}", JoinFirstFewNames(piece.names));
    if (number == 0 || piece.gps || piece.frame_source != FrameSource::kArbitrary)
      AddFrameLines(piece, lines);
    AddRigLines(piece, lines);
  }
  std::vector<std::string> unplaced;
  unplaced.reserve(model.unplaced.size());
  for (const auto& [name, reason] : model.unplaced)
    unplaced.push_back(fmt::format("{}: {}", name, ExplanationOf(reason)));
  lines.AddEach("Unplaced", unplaced, unplaced.size());
}

void AddLocalizationLines(const LocalizedPhoto& photo, LabelledLines& lines) {
  const Localization result = photo.result.value_or(Localization());
  if (!result.pose || !result.camera)
    return lines.Add("No pose", "{}: {}", photo.name,
                     photo.result ? ExplanationOf(result.outcome) : photo.cause);
  const Eigen::Vector3d centre = ToCameraPose(*result.pose).centre;
  lines.Add("Pose", "{}: at {:.3f}, {:.3f}, {:.3f}, with {}", photo.name, centre.x(), centre.y(),
            centre.z(), CountWithNoun(result.inlier_points.size(), "inlier"));
  lines.Add("", "qvec {}", fmt::join(result.pose->rotation, " "));
  lines.Add("", "tvec {}", fmt::join(result.pose->translation, " "));
  lines.Add("", "{} {:.6g}{}", Name(result.camera->model), fmt::join(result.camera->params, ","),
            result.is_camera_estimated ? " (estimated)" : "");
}

}  // namespace tiepoint::cli
