// This is the a-contrario test of Moisan and Stival ("A probabilistic criterion to detect rigid
// point matches between two images and estimate the fundamental matrix", 2004). Among n unrelated
// candidates, each of which fits a model with the probability p, the number of models that k fit is
// expected to be at most
//
//   NFA = (models tried) C(n - s, k - s) p^(k - s),
//
// where s candidates determine a model. Features crowd where there is texture, so p is not derived
// from areas, but measured on the candidates with their partners exchanged.

#include "geometry/verification/significance.h"

#include <algorithm>
#include <cmath>

#include "geometry/estimation/ransac.h"
#include "geometry/estimation/scoring.h"

namespace tiepoint {
namespace {

// Distinct inliers are not counted beyond this, since that takes quadratic time. Nor does chance
// give most of the matches to a model that has so many.
constexpr std::size_t kAmpleInliers = 256;

double LogBinomial(int n, int k) {
  double sum = 0;
  for (int i = 1; i <= std::min(k, n - k); ++i) sum += std::log((n + 1.0 - i) / i);
  return sum;
}

// A match without scales and angles fits roughly within this many times the error of a close one.
constexpr double kRoughFitPerCloseError = 8;

// Returns the matches that fit closely, or to within `factor` times that error.
Indices CloseInliers(const TwoViewModels& models, const Correspondences& matches,
                     const TwoViewFitProblem& problem, double factor = 1) {
  const double max_error_px = factor * problem.options.max_error;
  const double close_px = problem.tuning.collection.close_per_max_error * max_error_px;
  if (models.pose && models.fundamental_is_from_pose)
    return Inliers(*models.pose, matches, close_px);
  if (models.fundamental) return Inliers(*models.fundamental, matches, close_px);
  return models.homography ? Inliers(*models.homography, matches, max_error_px) : Indices();
}

int MinimalSampleSize(const TwoViewModels& models) {
  if (models.pure_rotation) return 3;
  return models.fundamental_is_from_pose ? 5 : 7;
}

// Pairs the first keypoints of candidates with the second keypoints of others.
Matches WithPartnersExchanged(std::span<const Match> candidates, int count, std::uint64_t seed) {
  Random random(seed);
  Matches exchanged(count);
  for (Match& match : exchanged) {
    const std::size_t one = RandomBelow(random, candidates.size());
    const std::size_t step = 1 + RandomBelow(random, candidates.size() - 1);
    match = {candidates[one].first, candidates[(one + step) % candidates.size()].second};
  }
  return exchanged;
}

// Counts the chosen matches that repeat the place of an earlier one in either image, as the
// orientations of one keypoint do. They are no further evidence.
int CountRepeats(const View& first, const View& second, std::span<const Match> matches,
                 const Indices& chosen, double radius_px) {
  const auto are_near = [&](const View& view, std::uint32_t a, std::uint32_t b) {
    const Eigen::Vector2f offset(view.keypoints[a].x - view.keypoints[b].x,
                                 view.keypoints[a].y - view.keypoints[b].y);
    return offset.squaredNorm() < std::pow(radius_px * view.pixel_size, 2);
  };
  Matches distinct;
  int repeats = 0;
  for (const int index : chosen) {
    const Match match = matches[index];
    const auto is_repeated = [&](Match earlier) {
      return are_near(first, match.first, earlier.first) ||
             are_near(second, match.second, earlier.second);
    };
    if (std::ranges::any_of(distinct, is_repeated)) {
      ++repeats;
    } else {
      distinct.push_back(match);
    }
    if (distinct.size() == kAmpleInliers) break;
  }
  return repeats;
}

}  // namespace

double LogFalseAlarms(const ModelSupport& support) {
  const int tested = std::max(0, support.inliers - support.sample_size);
  return support.log_models_tried + LogBinomial(support.candidates - support.sample_size, tested) +
         tested * std::log(support.chance);
}

bool IsSupportBeyondChance(const View& first, const View& second, std::span<const Match> candidates,
                           const TwoViewFitProblem& problem, const TwoViewFit& fit) {
  const VerifierTuning::Significance& limits = problem.tuning.significance;
  const bool has_shapes =
      first.has_keypoint_scales_and_angles && second.has_keypoint_scales_and_angles;
  const bool has_most = fit.inliers.size() >= limits.untested_inlier_share * candidates.size();
  if (!limits.enabled || (has_most && (has_shapes || fit.inliers.size() >= kAmpleInliers)))
    return true;
  const Correspondences exchanged(
      first, second,
      WithPartnersExchanged(candidates, limits.exchanged_matches, problem.options.seed));
  const Indices close = CloseInliers(fit.models, problem.matches, problem);
  const int repeats = CountRepeats(first, second, candidates, close, problem.options.max_error);
  const int count = static_cast<int>(candidates.size()) - repeats;
  const int sample_size = MinimalSampleSize(fit.models);
  double chance = (1.0 + CloseInliers(fit.models, exchanged, problem).size()) / exchanged.size();
  if (!has_shapes) {
    // A network's descriptors match unrelated photos along a smooth field, which an exchange of
    // partners destroys. Chance then shows in how densely the matches lie beside the inliers.
    const std::size_t beside =
        CloseInliers(fit.models, problem.matches, problem, kRoughFitPerCloseError).size() -
        close.size();
    chance = std::max(chance, beside / (kRoughFitPerCloseError - 1) / count);
  }
  // A sample has up to three real solutions as a rule, and any number of inliers could have won.
  const ModelSupport support{
      .candidates = count,
      .inliers = static_cast<int>(close.size()) - repeats,
      .sample_size = sample_size,
      .chance = chance,
      .log_models_tried = std::log(3.0 * count) + LogBinomial(count, sample_size)};
  return LogFalseAlarms(support) < 0 &&
         support.chance * count < limits.max_chance_inlier_share * support.inliers;
}

}  // namespace tiepoint
