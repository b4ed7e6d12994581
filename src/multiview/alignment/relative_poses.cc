#include "multiview/alignment/relative_poses.h"

#include <algorithm>
#include <bitset>

#include "base/openmp_for.h"
#include "geometry/cameras/lens.h"
#include "geometry/solvers/angles.h"
#include "geometry/verification/stored_geometry.h"

namespace tiepoint {
namespace {

constexpr std::size_t kInliersForTwoViewModels = 400;
constexpr std::size_t kInliersForRoughTwoViewModels = 128;
constexpr std::size_t kInliersForParallax = 50;

// A match that moves less than this, in pixels of the working image, moves only by noise.
constexpr double kMaxShiftOfStillMatch = 2;
constexpr double kMinShareOfStillMatchesOfOneView = 0.9;

// Tells whether two images are copies of a photo, or a burst from a camera that stood still.
// Verification takes matches that stay at their pixels for an overlay, but no overlay reaches most
// of the cells in which an image has features.
bool ShowOneView(const Scene& scene, const MatchedPair& pair) {
  const View first = scene.ViewOf(pair.first);
  const View second = scene.ViewOf(pair.second);
  const auto stays = [&](Match match) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    return std::hypot(to.x - from.x, to.y - from.y) < kMaxShiftOfStillMatch * first.pixel_size;
  };
  const Matches sample = SampleUnguidedInliers(pair, kInliersForParallax);
  if (std::ranges::count_if(sample, stays) < kMinShareOfStillMatchesOfOneView * sample.size())
    return false;
  const std::vector<FeatureSummary> features =
      SummarizeKeypoints(first.keypoints, *first.camera, first.pixel_size);
  std::bitset<kGridCellsPerImage> with_features;
  std::bitset<kGridCellsPerImage> with_still_matches;
  for (const FeatureSummary& feature : features) with_features.set(feature.cell);
  for (const Match match : pair.inliers) {
    if (stays(match)) with_still_matches.set(features[match.first].cell);
  }
  return 2 * with_still_matches.count() > with_features.count();
}

}  // namespace

Verification FitTwoViewModels(const Scene& scene, const MatchedPair& pair) {
  // The pair has been verified, perhaps with a lower threshold than the default, and is known to be
  // beyond chance.
  VerifierTuning tuning;
  tuning.significance.enabled = false;
  tuning.patches.enabled = false;
  constexpr VerifyOptions kOptions{.min_inliers = 10};
  const std::size_t count =
      scene.policy.is_rough ? kInliersForRoughTwoViewModels : kInliersForTwoViewModels;
  return VerifyPair(scene.ViewOf(pair.first), scene.ViewOf(pair.second),
                    SampleUnguidedInliers(pair, count), kOptions, tuning);
}

void EstimateMissingPoses(const Scene& scene, std::span<ScenePair> pairs, int threads) {
  OpenMpParallelFor(pairs.size(), threads, [&](std::size_t i) {
    auto& [matches, pose, is_kept] = pairs[i];
    if (pose) return;
    pose = ShowOneView(scene, matches) ? RelativePose()
                                       : FitTwoViewModels(scene, matches).geometry.pose;
  });
}

double ParallaxOfForeground(const Scene& scene, const ScenePair& pair) {
  if (!pair.pose || pair.IsPureRotation()) return 0;
  const View first = scene.ViewOf(pair.matches.first);
  const View second = scene.ViewOf(pair.matches.second);
  const Lens first_lens(*first.camera);
  const Lens second_lens(*second.camera);
  const Eigen::Quaterniond rotation = RotationOf(*pair.pose);
  std::vector<double> angles;
  for (const Match match : SampleUnguidedInliers(pair.matches, kInliersForParallax)) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    const Eigen::Vector3d a = rotation * first_lens.Unproject({from.x, from.y}).ray;
    const Eigen::Vector3d b = second_lens.Unproject({to.x, to.y}).ray;
    const double angle = AngleBetweenDirections(a, b);
    if (std::isfinite(angle)) angles.push_back(angle);
  }
  std::ranges::sort(angles, std::greater());
  return angles.empty() ? 0 : angles[angles.size() / 10];
}

}  // namespace tiepoint
