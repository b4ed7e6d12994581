// A few seeds give several rough poses. Each one guides a search for more matches, is refined on
// those, and searches again within a smaller radius. A true pose so gathers matches that no pair of
// images had found, and a false one only those of chance.
//
// Under a long lens, a shallow surface looks the same when it is tilted the opposite way, so two
// poses may both gather many. Neither is then taken.

#include "multiview/alignment/guided_resection.h"

#include <algorithm>

#include "geometry/solvers/angles.h"

namespace tiepoint {
namespace {

constexpr std::size_t kRoughPosesOfGuidedResection = 8;
// These are in pixels of the working image.
constexpr std::array kRadiiOfGuidedResection{16.0, 12.0, 8.0, 8.0, 4.0, 4.0};
// A pose can be fitted to any three matches, so those are not evidence.
constexpr std::size_t kMatchesThatAnyPoseFits = 3;
// This allows for the thousands of poses that resection and refinement try for one image.
constexpr double kMaxProbabilityOfChancePose = 1e-9;
// A rival is turned by 3 degrees or more from the best pose, and has this share of its matches.
constexpr double kMinTurnOfGuidedRivalRadians = 0.052;
constexpr double kMinShareOfMatchesOfGuidedRival = 0.8;

PoseHypothesis GrownByProjection(PoseHypothesis hypothesis, ProjectionSearch& search) {
  for (const double radius : kRadiiOfGuidedResection) {
    const ProjectionMatches found = search.Find(hypothesis.camera.camera, hypothesis.pose, radius);
    hypothesis = RefinedOnMatches(std::move(hypothesis), found.matches);
    if (hypothesis.inliers.empty()) break;
  }
  return hypothesis;
}

}  // namespace

// A pose that has gathered slightly other matches may stop a few degrees off, on the slope of the
// same minimum. It then returns to the best pose when it is refined on that one's matches.
bool IsRivalOf(const PoseHypothesis& best, const PoseHypothesis& other) {
  const auto is_turned = [&](const PoseHypothesis& one) {
    return AngleBetweenRotations(one.pose.rotation, best.pose.rotation) >=
           kMinTurnOfGuidedRivalRadians;
  };
  const double enough = kMinShareOfMatchesOfGuidedRival * best.inliers.size();
  if (other.inliers.size() < enough || !is_turned(other)) return false;
  const PoseHypothesis refined = RefinedOnMatches(other, best.inliers);
  return refined.inliers.size() < enough || is_turned(refined);
}

std::optional<PoseHypothesis> ResectWithGuidance(const BundleCamera& camera,
                                                 std::span<const PointMatch> seeds,
                                                 ProjectionSearch& search) {
  std::vector<PoseHypothesis> grown;
  const std::vector<PointInImage> points(seeds.begin(), seeds.end());
  for (const CameraPose& pose : FindRoughPoses(camera.camera, points, kRoughPosesOfGuidedResection))
    grown.push_back(GrownByProjection({.pose = pose, .camera = camera}, search));
  SortByInliers(grown);
  if (grown.empty() || grown[0].inliers.size() < kMinPointsPerImage) return std::nullopt;
  const PoseHypothesis& best = grown[0];
  const auto is_rival = [&](const PoseHypothesis& other) { return IsRivalOf(best, other); };
  const Lens lens(best.camera.camera);
  const auto agrees = [&](const PointMatch& seed) {
    return std::isfinite(WeightedErrorOfMatch(lens, best.pose, seed, kMaxReprojectionError));
  };
  const double chance =
      search.Find(best.camera.camera, best.pose, kMaxReprojectionError).expected_by_chance;
  if (ProbabilityOfChanceMatches(best.inliers.size() - kMatchesThatAnyPoseFits, chance) >
          kMaxProbabilityOfChancePose ||
      std::ranges::any_of(grown, is_rival) ||
      std::ranges::count_if(seeds, agrees) < kMinShareOfAgreeingPoints * seeds.size() ||
      !IsPoseDetermined(best)) {
    return std::nullopt;
  }
  // A seed that agrees is a match too, though another feature may be nearer in its descriptor.
  PoseHypothesis result = best;
  for (const PointMatch& seed : seeds) {
    const auto has_its_keypoint = [&](const PointMatch& match) {
      return match.measurement.feature == seed.measurement.feature;
    };
    if (agrees(seed) && std::ranges::none_of(result.inliers, has_its_keypoint))
      result.inliers.push_back(seed);
  }
  return result;
}

}  // namespace tiepoint
