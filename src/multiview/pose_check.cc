// Each image's strongest pairs are mostly true, so their misfit measures the poses' own error.
// A pair is false if its misfit is several times that.

#include "multiview/pose_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/even_sample.h"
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
constexpr double kMinGainOfOtherFocalLength = 1.25;
constexpr double kShareOfMistakesLookedInto = 0.05;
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
  std::vector<SampledPair> sample;
  for (const std::size_t i : EvenSample(strong, kMaxStrongPairs)) sample.push_back(pairs[i]);
  return sample;
}

// The strong pairs, by which the poses as a whole are judged.
struct StrongPairs {
  double TypicalMisfit(const PoseCorrection& correct, double focal_scale) const {
    std::vector<double> misfits;
    misfits.reserve(pairs.size());
    for (const SampledPair& pair : pairs) {
      misfits.push_back(MisfitOfPoses(correct(poses[pair.first]), correct(poses[pair.second]),
                                      pair.bearings, focal_scale));
    }
    // Among look-alikes, even most of the strongest pairs may be false.
    return std::min(MedianOrZero(misfits),
                    kMaxMedianPerLowerQuartile * QuantileOrZero(misfits, 0.25));
  }

  // Returns the least misfit that any focal length gives, and that length's scale. A longer lens
  // shrinks every angle, and so its misfit counts as many times more.
  std::pair<double, double> LeastMisfitAndFocalScale(const PoseCorrection& correct) const {
    std::pair best(TypicalMisfit(correct, 1), 1.0);
    if (are_focal_lengths_given) return best;
    const auto try_scale = [&](double scale) {
      best = std::min(best, {std::max(1.0, scale) * TypicalMisfit(correct, scale), scale});
    };
    // The scales run from a quarter to eight, and are then narrowed down.
    for (int step = -8; step <= 12; ++step) try_scale(std::exp2(step / 4.0));
    for (const double exponent : {1 / 8.0, 1 / 16.0, 1 / 32.0}) {
      const double middle = best.second;
      for (const double sign : {-1, 1}) try_scale(middle * std::exp2(sign * exponent));
    }
    return best;
  }

  std::span<const CameraPose> poses;
  std::vector<SampledPair> pairs;
  bool are_focal_lengths_given;
};

// Returns the mistakes whose corrections fit best with the focal lengths as they are, in their
// order.
std::vector<PoseMistake> LikeliestMistakes(const StrongPairs& strong) {
  std::vector<PoseMistake> mistakes = CommonPoseMistakes();
  std::vector<double> misfits(mistakes.size());
  std::ranges::transform(mistakes, misfits.begin(), [&](const PoseMistake& one) {
    return strong.TypicalMisfit(one.correct, 1);
  });
  const double limit = QuantileOrZero(misfits, kShareOfMistakesLookedInto);
  std::vector<PoseMistake> likeliest;
  for (std::size_t i = 0; i < mistakes.size(); ++i) {
    if (misfits[i] <= limit) likeliest.push_back(std::move(mistakes[i]));
  }
  return likeliest;
}

std::string DescribeContradiction(const StrongPairs& strong, double misfit) {
  if (misfit <= kNegligibleMisfitRadians) return {};
  std::string cause;
  double to_beat = misfit / kMinGainOfCorrection;
  for (const PoseMistake& mistake : LikeliestMistakes(strong)) {
    const double corrected = strong.LeastMisfitAndFocalScale(mistake.correct).first;
    if (corrected >= std::min(to_beat, kMaxTypicalMisfitRadians)) continue;
    // The simpler mistakes come first, so a later one must explain the matches clearly better.
    to_beat = corrected / 2;
    cause = "they would fit if read otherwise: " + mistake.description;
  }
  if (cause.empty() && misfit <= kMaxTypicalMisfitRadians) return {};
  return fmt::format("the poses contradict the matches, by {:.1f} degrees; {}",
                     misfit / kRadiansInDegree, cause.empty() ? kAdviceOnUnexplainedPoses : cause);
}

}  // namespace

PoseCheck CheckKnownPoses(std::span<const std::optional<CameraPose>> known_poses,
                          std::span<const SampledPair> pairs, const PoseCheckOptions& options) {
  std::vector<CameraPose> poses;
  poses.reserve(known_poses.size());
  for (const std::optional<CameraPose>& pose : known_poses)
    poses.push_back(pose.value_or(CameraPose()));
  const StrongPairs strong{poses, SampleStrongPairs(poses.size(), pairs),
                           options.are_focal_lengths_given};
  PoseCheck check;
  check.typical_misfit_radians = strong.TypicalMisfit(std::identity(), 1);
  const auto [least_misfit, focal_scale] = strong.LeastMisfitAndFocalScale(std::identity());
  check.contradiction = DescribeContradiction(strong, least_misfit);
  if (kMinGainOfOtherFocalLength * least_misfit < check.typical_misfit_radians) {
    check.focal_scale = focal_scale;
    check.typical_misfit_radians = strong.TypicalMisfit(std::identity(), focal_scale);
  }
  if (!check.contradiction.empty()) return check;

  const double tolerance =
      std::max(kFalsePairMisfitPerTypical * check.typical_misfit_radians,
               options.use == KnownPoseUse::kHeld ? kMinFalsePairMisfitIfHeld
                                                  : kMinFalsePairMisfitIfRefined);
  std::vector<std::size_t> inliers(poses.size());
  std::vector<std::size_t> fitting_inliers(poses.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const auto& [first, second, strength, bearings] = pairs[i];
    const bool fits =
        MisfitOfPoses(poses[first], poses[second], bearings, check.focal_scale) <= tolerance;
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
