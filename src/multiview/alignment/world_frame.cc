#include "multiview/alignment/world_frame.h"

#include <algorithm>

#include "base/disjoint_sets.h"
#include "base/median.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/solvers/decompose.h"
#include "multiview/alignment/earlier_poses.h"
#include "multiview/alignment/gps_fit.h"
#include "multiview/alignment/stations.h"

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
    // A spherical photo has its whole equator level, and looks neither up nor down.
    const bool is_spherical = IsSpherical(bundle.cameras[bundle.images[image].camera].camera.model);
    level +=
        row * row.transpose() + (is_spherical ? 1 : kWeightOfLevelGaze) * gaze * gaze.transpose();
    motion += (pose.centre - mean_centre) * (pose.centre - mean_centre).transpose();
    // A camera that points straight along the vertical is far more often looking down.
    upwards += top - gaze / 2;
  }
  level += kWeightOfLevelMotion * level.trace() / motion.trace() * motion;
  const Vector3d vertical = ComputeSvd(level).v.col(2);
  return vertical.dot(upwards) >= 0 ? vertical : -vertical;
}

Similarity CentredAndUpright(const Scene& scene, const Reconstruction& reconstruction,
                             std::span<const std::uint32_t> placed) {
  const Bundle& bundle = reconstruction.bundle;
  Vector3d mean_centre = Vector3d::Zero();
  for (const std::uint32_t image : placed)
    mean_centre += bundle.images[image].pose.centre / static_cast<double>(placed.size());
  // The first photo's rows run along x, as nearly as that can be level.
  const Vector3d up = EstimateUp(scene, bundle, placed, mean_centre);
  const Vector3d top = TopOfPhoto(scene.images[placed[0]].orientation);
  const Vector3d row =
      bundle.images[placed[0]].pose.rotation.transpose() * Vector3d::UnitZ().cross(top);
  const Vector3d ahead =
      up.cross(row).norm() > 0.1 ? up.cross(row).normalized() : up.unitOrthogonal();
  Similarity similarity{.scale = kMedianDepthWithoutGps / MedianDepthOfPoints(bundle)};
  if (reconstruction.rig_unit) similarity.scale = 1 / *reconstruction.rig_unit;
  similarity.rotation << ahead.cross(up).transpose(), ahead.transpose(), up.transpose();
  similarity.translation = -similarity(mean_centre);
  return similarity;
}

void Transform(const Similarity& similarity, Bundle& bundle) {
  for (Vector3d& position : bundle.points.positions) position = similarity(position);
  for (BundleImage& image : bundle.images) image.pose = similarity(image.pose);
}

std::vector<std::uint32_t> PlacedImagesOf(const Reconstruction& reconstruction) {
  std::vector<std::uint32_t> placed;
  for (std::uint32_t image = 0; image < reconstruction.bundle.images.size(); ++image) {
    if (reconstruction.IsPlaced(image)) placed.push_back(image);
  }
  return placed;
}

// Some poses of a reconstruction, each with its target.
struct PosesWithTargets {
  void Add(const CameraPose& pose, const std::optional<CameraPose>& target) {
    if (!target) return;
    poses.push_back(pose);
    targets.push_back(*target);
  }

  // Tells whether the centres lie far enough apart, for a scene of this depth, to give a scale.
  bool GiveScale(double depth) const {
    return std::ranges::any_of(poses, [&](const CameraPose& pose) {
      return (pose.centre - poses[0].centre).norm() > kStationRadiusPerDepth * depth;
    });
  }

  // Returns exactly the identity if the poses are at their targets but for rounding.
  Similarity Fit(double depth) const {
    if (poses.empty()) return {};
    const Similarity fit = FitPosesToTargets(poses, targets, GiveScale(depth));
    std::vector<Anchor> anchors;
    anchors.reserve(poses.size());
    for (const CameraPose& pose : poses) anchors.push_back({pose.centre, pose.centre});
    return LeavesInPlace(fit, anchors) ? Similarity() : fit;
  }

  std::vector<CameraPose> poses;
  std::vector<CameraPose> targets;
};

PosesWithTargets PlacedPosesWithTargets(const Reconstruction& reconstruction,
                                        std::span<const std::optional<CameraPose>> targets) {
  PosesWithTargets found;
  for (const std::uint32_t image : PlacedImagesOf(reconstruction))
    found.Add(reconstruction.bundle.images[image].pose, targets[image]);
  return found;
}

// Images that share no points with the others have drifted by themselves during adjustment, so each
// connected part gets its own fit.
void FitEachPartToKnownPoses(const Scene& scene, Reconstruction& reconstruction) {
  Bundle& bundle = reconstruction.bundle;
  const MeasuredTracks& tracks = bundle.points.tracks;
  DisjointSets parts(bundle.images.size());
  for (std::size_t point = 0; point < tracks.size(); ++point) {
    for (const Measurement& measurement : tracks[point])
      parts.Join(tracks[point][0].image, measurement.image);
  }
  for (const std::vector<MountedImage>& frame : bundle.rigs.frames) {
    for (const MountedImage one : frame) parts.Join(frame[0].image, one.image);
  }
  const double depth = MedianDepthOfPoints(bundle);
  std::vector<Similarity> fit_of_image(bundle.images.size());
  for (const std::vector<std::size_t>& part : parts.Sets()) {
    PosesWithTargets known;
    for (const std::size_t image : part) {
      if (reconstruction.IsPlaced(image))
        known.Add(bundle.images[image].pose, scene.images[image].known_pose);
    }
    const Similarity fit = known.Fit(depth);
    for (const std::size_t image : part) {
      fit_of_image[image] = fit;
      bundle.images[image].pose = fit(bundle.images[image].pose);
    }
  }
  for (std::size_t point = 0; point < tracks.size(); ++point) {
    Vector3d& position = bundle.points.positions[point];
    position = fit_of_image[tracks[point][0].image](position);
  }
}

void MoveIntoFrameOfKnownPoses(const Scene& scene, Reconstruction& reconstruction) {
  if (scene.policy.known_poses == KnownPoseUse::kRefined)
    FitEachPartToKnownPoses(scene, reconstruction);
  for (std::size_t image = 0; image < scene.images.size(); ++image) {
    const std::optional<CameraPose>& pose = scene.images[image].known_pose;
    if (pose && !reconstruction.IsPlaced(image)) reconstruction.Place(image, *pose);
  }
}

std::vector<LocatedImage> LocatedImagesOf(const Scene& scene,
                                          const Reconstruction& reconstruction) {
  std::vector<LocatedImage> located;
  for (const std::uint32_t image : PlacedImagesOf(reconstruction)) {
    const std::optional<GpsFix>& gps = scene.images[image].gps;
    if (gps) located.push_back({image, reconstruction.bundle.images[image].pose.centre, *gps});
  }
  return located;
}

// The rig's scale replaces one that was arbitrary, and keeps its own from drifting. A frame on the
// earth is in metres, and so follows the rig only while GPS agrees.
bool TakesScaleOfRig(const EarlierFrame& earlier, const Scene& scene,
                     const Reconstruction& reconstruction) {
  if (!reconstruction.rig_unit) return false;
  const auto& [source, origin] = earlier;
  if (source != FrameSource::kRig) return source == FrameSource::kArbitrary && !origin;
  if (!origin) return true;
  const std::optional<GpsFit> fit =
      FitToGps(LocatedImagesOf(scene, reconstruction), /*are_metres=*/true);
  return !fit || fit->keeps_scale;
}

// The reconstruction must be centred and upright. Returns nothing if too little of the earlier
// model is in it to give the frame.
std::optional<WorldFrame> MoveIntoEarlierFrame(const Scene& scene, Reconstruction& reconstruction) {
  std::vector<bool> is_placed(scene.images.size());
  for (const std::uint32_t image : PlacedImagesOf(reconstruction)) is_placed[image] = true;
  const std::optional<std::uint32_t> piece = FirstEarlierPieceOf(scene, is_placed);
  if (!piece) return std::nullopt;
  const PosesWithTargets earlier =
      PlacedPosesWithTargets(reconstruction, PosesInEarlierPiece(scene, *piece));
  const double depth =
      reconstruction.rig_unit ? MedianDepthOfPoints(reconstruction.bundle) : kMedianDepthWithoutGps;
  if (!earlier.GiveScale(depth)) return std::nullopt;
  Similarity fit = earlier.Fit(depth);
  const auto& [source, origin] = scene.policy.earlier_frames[*piece];
  // A scale that the rig once gave is kept, but is the rig's only if the rig gives it again.
  WorldFrame frame{.source = source == FrameSource::kRig ? FrameSource::kArbitrary : source};
  if (TakesScaleOfRig(scene.policy.earlier_frames[*piece], scene, reconstruction)) {
    Vector3d mean_centre = Vector3d::Zero();
    for (const CameraPose& pose : earlier.poses) mean_centre += pose.centre;
    fit = fit.WithoutScale(mean_centre / static_cast<double>(earlier.poses.size()));
    frame.source = FrameSource::kRig;
  }
  Transform(fit, reconstruction.bundle);
  const std::vector<LocatedImage> located = LocatedImagesOf(scene, reconstruction);
  if (origin && !located.empty()) frame.georeference = GeoreferenceAt(*origin, located);
  return frame;
}

}  // namespace

bool FitToTargetPoses(const Scene& scene, std::span<const std::optional<CameraPose>> targets,
                      Reconstruction& reconstruction) {
  if (PlacedPosesWithTargets(reconstruction, targets).poses.empty()) return false;
  Bundle& bundle = reconstruction.bundle;
  Transform(CentredAndUpright(scene, reconstruction, PlacedImagesOf(reconstruction)), bundle);
  Transform(PlacedPosesWithTargets(reconstruction, targets).Fit(kMedianDepthWithoutGps), bundle);
  return true;
}

WorldFrame MoveIntoWorldFrame(const Scene& scene, Reconstruction& reconstruction) {
  if (scene.HasKnownPoses()) {
    MoveIntoFrameOfKnownPoses(scene, reconstruction);
    return {.source = FrameSource::kKnownPoses};
  }
  Bundle& bundle = reconstruction.bundle;
  Transform(CentredAndUpright(scene, reconstruction, PlacedImagesOf(reconstruction)), bundle);
  if (std::optional<WorldFrame> earlier = MoveIntoEarlierFrame(scene, reconstruction))
    return std::move(*earlier);
  const bool has_scale = reconstruction.rig_unit.has_value();
  std::optional<GpsFit> fit = FitToGps(LocatedImagesOf(scene, reconstruction), has_scale);
  if (!fit) return {has_scale ? FrameSource::kRig : FrameSource::kArbitrary};
  Transform(fit->similarity, bundle);
  return {fit->keeps_scale ? FrameSource::kRig : FrameSource::kArbitrary,
          std::move(fit->georeference)};
}

}  // namespace tiepoint
