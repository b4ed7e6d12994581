#include "multiview/alignment/world_frame.h"

#include <algorithm>

#include "base/median.h"
#include "geometry/solvers/decompose.h"
#include "multiview/alignment/gps_fit.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr double kMedianDepthWithoutGps = 10;
// People hold a photo's rows level. Where all the rows are parallel, that leaves one angle open. It
// is settled by the weaker habits of moving on the level and, last, of looking along it.
constexpr double kWeightOfLevelMotion = 0.03;
constexpr double kWeightOfLevelGaze = 0.003;

// Returns the direction of the top of the upright photo, in the camera's frame.
Vector3d TopOfPhoto(int exif_orientation) {
  if (exif_orientation == 3 || exif_orientation == 4) return Vector3d::UnitY();
  if (exif_orientation == 5 || exif_orientation == 6) return -Vector3d::UnitX();
  if (exif_orientation == 7 || exif_orientation == 8) return Vector3d::UnitX();
  return -Vector3d::UnitY();
}

Vector3d EstimateUp(const Scene& scene, const Bundle& bundle, std::span<const std::uint32_t> placed,
                    const Vector3d& mean_centre) {
  Matrix3d level = Matrix3d::Zero();
  Matrix3d motion = Matrix3d::Zero();
  Vector3d upwards = Vector3d::Zero();
  for (const std::uint32_t image : placed) {
    const CameraPose& pose = bundle.images[image].pose;
    const Vector3d top = pose.rotation.transpose() * TopOfPhoto(scene.images[image].orientation);
    const Vector3d gaze = pose.rotation.row(2);
    const Vector3d row = gaze.cross(top);
    level += row * row.transpose() + kWeightOfLevelGaze * gaze * gaze.transpose();
    motion += (pose.centre - mean_centre) * (pose.centre - mean_centre).transpose();
    // A camera that points straight along the vertical is far more often looking down.
    upwards += top - gaze / 2;
  }
  level += kWeightOfLevelMotion * level.trace() / motion.trace() * motion;
  const Vector3d vertical = ComputeSvd(level).v.col(2);
  return vertical.dot(upwards) >= 0 ? vertical : -vertical;
}

Similarity CentredAndUpright(const Scene& scene, const Bundle& bundle,
                             std::span<const std::uint32_t> placed) {
  Vector3d mean_centre = Vector3d::Zero();
  for (const std::uint32_t image : placed)
    mean_centre += bundle.images[image].pose.centre / static_cast<double>(placed.size());
  std::vector<double> depths;
  for (std::size_t point = 0; point < bundle.points.size(); ++point) {
    const CameraPose& pose = bundle.images[bundle.points.tracks[point][0].image].pose;
    depths.push_back((bundle.points.positions[point] - pose.centre).norm());
  }
  // The first photo's rows run along x, as nearly as that can be level.
  const Vector3d up = EstimateUp(scene, bundle, placed, mean_centre);
  const Vector3d top = TopOfPhoto(scene.images[placed[0]].orientation);
  const Vector3d row =
      bundle.images[placed[0]].pose.rotation.transpose() * Vector3d::UnitZ().cross(top);
  const Vector3d ahead =
      up.cross(row).norm() > 0.1 ? up.cross(row).normalized() : up.unitOrthogonal();
  Similarity similarity{.scale = kMedianDepthWithoutGps / MedianOrZero(std::move(depths))};
  similarity.rotation << ahead.cross(up).transpose(), ahead.transpose(), up.transpose();
  similarity.translation = -similarity(mean_centre);
  return similarity;
}

void Transform(const Similarity& similarity, Bundle& bundle) {
  for (Vector3d& position : bundle.points.positions) position = similarity(position);
  for (BundleImage& image : bundle.images) {
    image.pose = {image.pose.rotation * similarity.rotation.transpose(),
                  similarity(image.pose.centre)};
  }
}

}  // namespace

std::optional<Georeference> MoveIntoWorldFrame(const Scene& scene, Reconstruction& reconstruction) {
  Bundle& bundle = reconstruction.bundle;
  std::vector<std::uint32_t> placed;
  for (std::uint32_t image = 0; image < scene.images.size(); ++image) {
    if (reconstruction.IsPlaced(image)) placed.push_back(image);
  }
  Transform(CentredAndUpright(scene, bundle, placed), bundle);

  std::vector<LocatedImage> located;
  for (const std::uint32_t image : placed) {
    const std::optional<GpsFix>& gps = scene.images[image].gps;
    if (gps) located.push_back({image, bundle.images[image].pose.centre, *gps});
  }
  std::optional<GpsFit> fit = FitToGps(located);
  if (!fit) return std::nullopt;
  Transform(fit->similarity, bundle);
  return std::move(fit->georeference);
}

}  // namespace tiepoint
