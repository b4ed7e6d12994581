#include "report/measured_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <unordered_map>

#include "base/median.h"
#include "base/workers.h"
#include "export/model_rigs.h"
#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/pose_misfit.h"
#include "report/centre_uncertainty.h"
#include "report/conflicting_observations.h"
#include "report/firm_core.h"

namespace tiepoint::report {
namespace {

using Eigen::Vector3d;
using IndexByImageId = std::unordered_map<ImageId, std::size_t>;

double DegreesBetween(const Vector3d& a, const Vector3d& b) {
  return std::atan2(a.cross(b).norm(), a.dot(b)) * 180 / std::numbers::pi;
}

void PlaceImages(const ModelWithContext& aligned, const IndexByImageId& index_by_id,
                 ReportContents& contents) {
  for (std::size_t number = 0; number < aligned.model.pieces.size(); ++number) {
    const ModelPiece& piece = aligned.model.pieces[number];
    const std::map<CameraId, Camera> cameras = aligned.context.RefinedCamerasOf(piece);
    for (const auto& [id, pose] : piece.images) {
      contents.images[index_by_id.at(id)].placement = {
          number, ToCameraPose(pose), cameras.at(aligned.context.images.at(id).camera)};
    }
  }
  for (const auto [id, reason] : aligned.model.unplaced)
    contents.images[index_by_id.at(id)].unplaced_reason = reason;
}

// Returns nothing unless the pair is accepted or contradicted, and its images are in one piece.
std::optional<PairFit> MeasurePairFit(const ReportPair& pair, const ReportContents& contents,
                                      const ModelContext& context, const ReadModel& database) {
  // The view graph can reject a true pair whose own pose is wrong, and the model then acquits it.
  const bool is_contradicted = pair.record.Verdict() == PairVerdict::kContradicted;
  if (pair.inliers() == 0 && !is_contradicted) return std::nullopt;
  const ReportImage& first = contents.images[std::min(pair.first, pair.second)];
  const ReportImage& second = contents.images[std::max(pair.first, pair.second)];
  if (!first.placement || !second.placement || first.placement->piece != second.placement->piece)
    return std::nullopt;
  const Placement& a = *first.placement;
  const Placement& b = *second.placement;
  const Matches inliers = is_contradicted ? database.VerifiedGeometryOf(first.id, second.id).inliers
                                          : database.VerifiedInliersOf(first.id, second.id);
  if (inliers.empty()) return std::nullopt;
  const std::vector<BearingPair> bearings = SampleBearings(
      {.camera = &a.camera, .keypoints = context.images.at(first.id).keypoints},
      {.camera = &b.camera, .keypoints = context.images.at(second.id).keypoints}, inliers);
  std::vector<double> parallaxes;
  parallaxes.reserve(bearings.size());
  for (const BearingPair& rays : bearings) {
    parallaxes.push_back(DegreesBetween(a.pose.rotation.transpose() * rays.first,
                                        b.pose.rotation.transpose() * rays.second));
  }
  const double working_focal_px =
      std::min(MeanFocal(a.camera) / first.pixel_size(), MeanFocal(b.camera) / second.pixel_size());
  const Vector3d baseline = (b.pose.centre - a.pose.centre).normalized();
  return PairFit{.misfit_px = working_focal_px * MisfitOfPoses(a.pose, b.pose, bearings),
                 .parallax_degrees = MedianOrZero(std::move(parallaxes)),
                 .forward_motion = std::min(std::abs((a.pose.rotation * baseline).z()),
                                            std::abs((b.pose.rotation * baseline).z()))};
}

// Returns about the widest angle between two of the rays, by going to the farthest ray twice.
double WidestAngleDegrees(std::span<const Vector3d> unit_rays) {
  const auto farthest_from = [&](const Vector3d& from) {
    return std::ranges::min(unit_rays, {}, [&](const Vector3d& ray) { return ray.dot(from); });
  };
  const Vector3d end = farthest_from(unit_rays.front());
  return DegreesBetween(end, farthest_from(end));
}

// The points' observations must name the images by their indices in the contents.
double MedianParallaxDegrees(const ModelPoints& points, const ReportContents& contents) {
  std::vector<double> angles;
  angles.reserve(points.size());
  std::vector<Vector3d> rays;
  for (std::size_t point = 0; point < points.size(); ++point) {
    rays.clear();
    const Vector3d position(points.positions[point].data());
    for (const PointObservation observation : points.ObservationsOf(point)) {
      if (const std::optional<Placement>& placed = contents.images[observation.image].placement)
        rays.push_back((position - placed->pose.centre).normalized());
    }
    angles.push_back(WidestAngleDegrees(rays));
  }
  return MedianOrZero(std::move(angles));
}

bool IsFirmPairOfPiece(const ReportPair& pair, std::size_t number, const ReportContents& contents) {
  const std::optional<Placement>& placed = contents.images[pair.first].placement;
  return pair.AgreesWithModel() && placed && placed->piece == number &&
         pair.record.UnguidedInlierCount() >= kMinInliersOfFirmPair;
}

void AddConflictingCells(std::size_t number, const ModelPoints& points,
                         const PointsByImage& points_by_image, int threads,
                         ReportContents& contents) {
  ParallelFor(contents.pairs.size(), threads, [&](std::size_t i) {
    ReportPair& pair = contents.pairs[i];
    const std::optional<Placement>& first = contents.images[pair.first].placement;
    const std::optional<Placement>& second = contents.images[pair.second].placement;
    if (!pair.fit || !first || !second || !IsFirmPairOfPiece(pair, number, contents)) return;
    pair.fit->conflicting_cells = CountConflictingCells(
        points, {*first, points_by_image[pair.first]}, {*second, points_by_image[pair.second]});
  });
}

// Returns the firm pairs of the piece with this number, strongest first.
std::vector<ImageIndexPair> FirmPairsOf(std::size_t number, const ReportContents& contents) {
  std::vector<std::pair<int, ImageIndexPair>> ranked;
  for (const ReportPair& pair : contents.pairs) {
    if (IsFirmPairOfPiece(pair, number, contents))
      ranked.emplace_back(-pair.inliers(), std::minmax(pair.first, pair.second));
  }
  std::ranges::sort(ranked);
  std::vector<ImageIndexPair> pairs;
  pairs.reserve(ranked.size());
  for (const auto& [rank, images] : ranked) pairs.push_back(images);
  return pairs;
}

std::vector<std::vector<std::size_t>> RigidFramesOf(const RigsOfPiece& found,
                                                    const IndexByImageId& index_by_id) {
  std::vector<std::vector<std::size_t>> frames;
  for (const ModelRig& rig : found.rigs) {
    for (const ModelFrame& frame : rig.frames) {
      if (frame.images.size() < 2) continue;
      std::vector<std::size_t>& images = frames.emplace_back();
      for (const ImageId id : frame.images) images.push_back(index_by_id.at(id));
    }
  }
  return frames;
}

ReportPiece MeasurePiece(std::size_t number, ModelPiece piece, const ModelContext& context,
                         const IndexByImageId& index_by_id, int threads, ReportContents& contents) {
  ReportPiece measured{.frame_source = piece.frame_source,
                       .rigid_frames = RigidFramesOf({piece, context}, index_by_id)};
  for (PointObservation& observation : piece.points.observations)
    observation.image = index_by_id.at(observation.image);
  const PointsByImage points_by_image = IndexPointsByImage(piece.points, contents.images.size());
  std::vector<std::size_t> point_counts;
  std::vector<double> pixel_sizes;
  for (const PlacedImage& placed : piece.images) {
    const std::size_t image = index_by_id.at(placed.image);
    measured.images.push_back(image);
    point_counts.push_back(points_by_image[image].size());
    pixel_sizes.push_back(contents.images[image].pixel_size());
  }
  for (const std::size_t image : FindFirmCore(piece.points, points_by_image,
                                              FirmPairsOf(number, contents), measured.rigid_frames))
    contents.images[image].is_firmly_held = true;
  AddConflictingCells(number, piece.points, points_by_image, threads, contents);
  const std::vector<float>& errors = piece.points.errors_px;
  measured.median_points_per_image = MedianOrZero(std::move(point_counts));
  measured.median_parallax_degrees = MedianParallaxDegrees(piece.points, contents);
  measured.mean_error_px =
      std::accumulate(errors.begin(), errors.end(), 0.0) / std::max<std::size_t>(errors.size(), 1);
  measured.mean_error_working_px = measured.mean_error_px / MedianOrZero(std::move(pixel_sizes));
  measured.points = std::move(piece.points);
  if (number == 0) measured.centre_uncertainty = LargestCentreUncertainty(measured, contents);
  return measured;
}

}  // namespace

void AddMeasuredModel(ModelWithContext aligned, const ReadModel& database, int threads,
                      ReportContents& contents) {
  IndexByImageId index_by_id;
  for (const ReportImage& image : contents.images)
    index_by_id.emplace(image.id, index_by_id.size());
  PlaceImages(aligned, index_by_id, contents);
  ParallelFor(contents.pairs.size(), threads, [&](std::size_t i) {
    contents.pairs[i].fit = MeasurePairFit(contents.pairs[i], contents, aligned.context, database);
  });
  for (ModelPiece& piece : aligned.model.pieces) {
    contents.pieces.push_back(MeasurePiece(contents.pieces.size(), std::move(piece),
                                           aligned.context, index_by_id, threads, contents));
  }
  contents.is_aligned = true;
}

}  // namespace tiepoint::report
