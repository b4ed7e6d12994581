// Each image's strongest pairs are mostly true, so their misfit measures the poses' own error.
// A pair is false if its misfit is several times that.

#include "multiview/pose_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/median.h"
#include "multiview/pose_mistakes.h"

namespace tiepoint {
namespace {

constexpr double kRadiansInDegree = std::numbers::pi / 180;
constexpr int kStrongPairsPerImage = 5;
constexpr std::size_t kMaxStrongPairs = 100;
constexpr double kMaxMedianPerLowerQuartile = 4;
// A mistake is named if its correction divides the misfit by this.
constexpr double kMinGainOfCorrection = 4;
// Keypoints and lenses alone cause this much misfit, and no usable poses cause more than the next.
constexpr double kNegligibleMisfitRadians = 0.05 * kRadiansInDegree;
constexpr double kMaxTypicalMisfitRadians = 5 * kRadiansInDegree;

constexpr double kFalsePairMisfitPerTypical = 6;
// Poses that are to be refined may have drifted, which shows only in the pairs that close a loop.
constexpr double kMinFalsePairMisfitIfHeld = 2 * kRadiansInDegree;
constexpr double kMinFalsePairMisfitIfRefined = 10 * kRadiansInDegree;
// Look-alikes can make most of an image's inliers false, but not nearly all.
constexpr double kMinShareOfInliersThatFitPose = 0.1;

// Returns an even sample of the pairs that are among the strongest of either of their images.
std::vector<SampledPair> SampleStrongPairs(std::size_t images, std::span<const SampledPair> pairs) {
  std::vector<std::size_t> order(pairs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return pairs[i].strength; });
  std::vector<int> stronger_pairs(images);
  std::vector<std::size_t> strong;
  for (const std::size_t i : order) {
    const int rank = std::min(stronger_pairs[pairs[i].first]++, stronger_pairs[pairs[i].second]++);
    if (rank < kStrongPairsPerImage) strong.push_back(i);
  }
  std::vector<SampledPair> sample(std::min(strong.size(), kMaxStrongPairs));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = pairs[strong[i * strong.size() / sample.size()]];
  return sample;
}

double TypicalMisfit(std::span<const CameraPose> poses, std::span<const SampledPair> pairs,
                     const PoseCorrection& correct) {
  std::vector<double> misfits;
  misfits.reserve(pairs.size());
  for (const SampledPair& pair : pairs) {
    misfits.push_back(
        MisfitOfPoses(correct(poses[pair.first]), correct(poses[pair.second]), pair.bearings));
  }
  // Among look-alikes, even most of the strongest pairs may be false.
  return std::min(MedianOrZero(misfits),
                  kMaxMedianPerLowerQuartile * QuantileOrZero(misfits, 0.25));
}

std::string DescribeContradiction(std::span<const CameraPose> poses,
                                  std::span<const SampledPair> strong, double misfit) {
  if (misfit <= kNegligibleMisfitRadians) return {};
  std::string cause;
  double to_beat = misfit / kMinGainOfCorrection;
  for (const PoseMistake& mistake : CommonPoseMistakes()) {
    const double corrected = TypicalMisfit(poses, strong, mistake.correct);
    if (corrected >= std::min(to_beat, kMaxTypicalMisfitRadians)) continue;
    // The simpler mistakes come first, so a later one must explain the matches clearly better.
    to_beat = corrected / 2;
    cause = "they would fit if read otherwise: " + mistake.description;
  }
  if (cause.empty() && misfit <= kMaxTypicalMisfitRadians) return {};
  if (cause.empty()) {
    cause =
        "no other axes or inverse would fit either, so check that each name has its own photo's "
        "pose, and that the intrinsics are right";
  }
  return fmt::format("the poses contradict the matches, by {:.1f} degrees; {}",
                     misfit / kRadiansInDegree, cause);
}

}  // namespace

PoseCheck CheckKnownPoses(std::span<const std::optional<CameraPose>> known_poses,
                          std::span<const SampledPair> pairs, KnownPoseUse use) {
  std::vector<CameraPose> poses;
  poses.reserve(known_poses.size());
  for (const std::optional<CameraPose>& pose : known_poses)
    poses.push_back(pose.value_or(CameraPose()));
  const std::vector<SampledPair> strong = SampleStrongPairs(poses.size(), pairs);
  PoseCheck check;
  check.typical_misfit_radians = TypicalMisfit(poses, strong, std::identity());
  check.contradiction = DescribeContradiction(poses, strong, check.typical_misfit_radians);
  if (!check.contradiction.empty()) return check;

  const double tolerance = std::max(
      kFalsePairMisfitPerTypical * check.typical_misfit_radians,
      use == KnownPoseUse::kHeld ? kMinFalsePairMisfitIfHeld : kMinFalsePairMisfitIfRefined);
  std::vector<std::size_t> inliers(poses.size());
  std::vector<std::size_t> fitting_inliers(poses.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto& [first, second, strength, bearings] = pairs[i];
    const bool fits = MisfitOfPoses(poses[first], poses[second], bearings) <= tolerance;
    if (!fits) check.false_pairs.push_back(i);
    for (const std::uint32_t image : {first, second}) {
      inliers[image] += strength;
      if (fits) fitting_inliers[image] += strength;
    }
  }
  const auto is_doubtful = [&](std::uint32_t image) {
    return fitting_inliers[image] < kMinShareOfInliersThatFitPose * inliers[image];
  };
  for (std::uint32_t image = 0; image < poses.size(); ++image) {
    if (is_doubtful(image)) check.doubtful_images.push_back(image);
  }
  std::erase_if(check.false_pairs, [&](std::size_t i) {
    return is_doubtful(pairs[i].first) || is_doubtful(pairs[i].second);
  });
  return check;
}

}  // namespace tiepoint
