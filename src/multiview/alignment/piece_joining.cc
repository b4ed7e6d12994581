// The shared image's two poses give the rotation and the translation between the frames. Only the
// scale is left. Wherever that image shows a point of each piece at nearly the same pixel, the
// ratio of their distances suggests it, and the scale with which the most tracks agree is taken. So
// a few points join two pieces, where resecting the next image would take many more.

#include "multiview/alignment/piece_joining.h"

#include <algorithm>

#include "multiview/alignment/evidence.h"
#include "multiview/alignment/similarity_fit.h"
#include "multiview/alignment/triangulation.h"

namespace tiepoint {
namespace {

// Keypoints that are this close, in pixels of the working image, mostly lie on one surface.
constexpr double kMaxGapOnOneSurface = 10;
// A scale is tried only if this many places give it, to within this share.
constexpr std::ptrdiff_t kMinPointsOfJoiningScale = 3;
constexpr double kMaxRelativeErrorOfJoiningScale = 0.05;
constexpr std::size_t kMaxJoiningScalesTried = 8;

// Returns the ratios of distances at the places where the two pieces' keypoints are closest, but
// for those that too few others agree with.
std::vector<double> CandidateScalesOf(const SharedImage& shared, const CameraPose& pose) {
  std::vector<std::pair<double, double>> gaps_and_scales;
  for (const PointMatch& match : shared.in_other.inliers) {
    const Measurement& seen = match.measurement;
    const auto gap_to = [&](const PointInImage& point) {
      return point.measurement.weight *
             std::hypot(point.measurement.x - seen.x, point.measurement.y - seen.y);
    };
    const auto nearest = std::ranges::min_element(shared.points, {}, gap_to);
    if (nearest != shared.points.end() && gap_to(*nearest) <= kMaxGapOnOneSurface) {
      gaps_and_scales.emplace_back(gap_to(*nearest),
                                   (nearest->position - pose.centre).norm() /
                                       (match.position - shared.in_other.pose.centre).norm());
    }
  }
  std::ranges::sort(gaps_and_scales);
  gaps_and_scales.resize(std::min(gaps_and_scales.size(), kMaxJoiningScalesTried));
  std::vector<double> scales;
  for (const auto& closest : gaps_and_scales) {
    const auto agrees = [&](const std::pair<double, double>& other) {
      return std::abs(other.second / closest.second - 1) < kMaxRelativeErrorOfJoiningScale;
    };
    if (std::ranges::count_if(gaps_and_scales, agrees) >= kMinPointsOfJoiningScale)
      scales.push_back(closest.second);
  }
  return scales;
}

// A camera that only the added images use comes with them.
void AddImagesOf(const Reconstruction& other, const Similarity& similarity,
                 Reconstruction& reconstruction) {
  const std::vector<bool> is_in_use = reconstruction.CamerasInUse();
  for (std::size_t image = 0; image < other.bundle.images.size(); ++image) {
    if (reconstruction.IsPlaced(image) || !other.IsPlaced(image)) continue;
    const BundleImage& added = other.bundle.images[image];
    reconstruction.Place(image, similarity(added.pose));
    if (!is_in_use[added.camera])
      reconstruction.bundle.cameras[added.camera] = other.bundle.cameras[added.camera];
  }
}

}  // namespace

Reconstruction InWholeGroup(const Reconstruction& reconstruction, const ImageGroup& part,
                            const ImageGroup& whole) {
  Reconstruction result(whole.scene);
  for (std::size_t camera = 0; camera < part.original_cameras.size(); ++camera) {
    result.bundle.cameras[whole.NumberOfCamera(part.original_cameras[camera])] =
        reconstruction.bundle.cameras[camera];
  }
  for (std::size_t image = 0; image < part.original_images.size(); ++image) {
    if (!reconstruction.IsPlaced(image)) continue;
    result.Place(whole.NumberOfImage(part.original_images[image]),
                 reconstruction.bundle.images[image].pose);
  }
  return result;
}

std::optional<Reconstruction> JoinPieces(const Reconstruction& first, const Reconstruction& other,
                                         const SharedImage& shared, const MeasuredTracks& tracks,
                                         int threads) {
  const CameraPose& pose = first.bundle.images[shared.image].pose;
  const CameraPose& other_pose = shared.in_other.pose;
  const Eigen::Matrix3d rotation = pose.rotation.transpose() * other_pose.rotation;
  std::optional<Reconstruction> best;
  double best_support = 0;
  for (const double scale : CandidateScalesOf(shared, pose)) {
    Reconstruction joined = first;
    AddImagesOf(other, {scale, rotation, pose.centre - scale * (rotation * other_pose.centre)},
                joined);
    const double support = MeasureSupport(joined, tracks, threads);
    if (support <= best_support) continue;
    best = std::move(joined);
    best_support = support;
  }
  if (best) best->bundle.points = Triangulate(tracks, *best, kMaxReprojectionError, threads).points;
  return best;
}

}  // namespace tiepoint
