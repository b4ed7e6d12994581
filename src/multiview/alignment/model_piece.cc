#include "multiview/alignment/model_piece.h"

#include <unordered_map>

#include "base/openmp_for.h"
#include "geometry/cameras/absolute_pose.h"
#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/world_frame.h"

namespace tiepoint {
namespace {

ModelPoints ModelPointsOf(const Bundle& bundle, std::span<const std::uint32_t> original_images,
                          int threads) {
  const MeasuredTracks& tracks = bundle.points.tracks;
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  ModelPoints points;
  points.positions.resize(tracks.size());
  points.errors_px.resize(tracks.size());
  points.starts = tracks.starts;
  points.observations.resize(tracks.measurements.size());
  OpenMpParallelForInChunks(tracks.size(), threads, [&](std::size_t point) {
    const Eigen::Vector3d& position = bundle.points.positions[point];
    double error_sum = 0;
    for (std::uint32_t i = tracks.starts[point]; i < tracks.starts[point + 1]; ++i) {
      const Measurement& measurement = tracks.measurements[i];
      const BundleImage& image = bundle.images[measurement.image];
      error_sum += ResidualInPixels(lenses[image.camera], image.pose, position, measurement).norm();
      points.observations[i] = {original_images[measurement.image], measurement.feature};
    }
    points.positions[point] = {position.x(), position.y(), position.z()};
    points.errors_px[point] = static_cast<float>(error_sum / tracks[point].size());
  });
  return points;
}

}  // namespace

std::vector<std::uint32_t> UnconfirmedImagesOf(const ModelPiece& piece) {
  std::vector<std::uint32_t> unconfirmed;
  if (piece.frame_source != FrameSource::kKnownPoses) return unconfirmed;
  std::unordered_map<std::uint32_t, std::size_t> point_counts;
  for (const PointObservation& observation : piece.points.observations)
    ++point_counts[observation.image];
  for (const PlacedImage& placed : piece.images) {
    if (point_counts[placed.image] < kMinPointsPerImage) unconfirmed.push_back(placed.image);
  }
  return unconfirmed;
}

ModelPiece PieceOf(Reconstruction& reconstruction, const ImageGroup& group, int threads) {
  ModelPiece piece;
  WorldFrame frame = MoveIntoWorldFrame(group.scene, reconstruction);
  piece.frame_source = frame.source;
  piece.georeference = std::move(frame.georeference);
  if (piece.georeference) {
    for (Georeference::Residual& residual : piece.georeference->residuals)
      residual.image = group.original_images[residual.image];
  }
  const Bundle& bundle = reconstruction.bundle;
  const std::vector<bool> is_camera_used = reconstruction.CamerasInUse();
  for (std::size_t image = 0; image < bundle.images.size(); ++image) {
    if (!reconstruction.IsPlaced(image)) continue;
    piece.images.push_back(
        {group.original_images[image], ToAbsolutePose(bundle.images[image].pose)});
  }
  for (std::size_t camera = 0; camera < bundle.cameras.size(); ++camera) {
    if (is_camera_used[camera])
      piece.cameras.push_back(
          {group.original_cameras[camera], bundle.cameras[camera].camera.params});
  }
  piece.points = ModelPointsOf(bundle, group.original_images, threads);
  return piece;
}

}  // namespace tiepoint
