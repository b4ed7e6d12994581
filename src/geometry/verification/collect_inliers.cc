// No one threshold suits every pair. Where a model fits closely, a match with more than half of
// `max_error` is most likely wrong. Where a lens is not quite as modelled, such matches are true,
// and so are some beyond `max_error`. The two cases differ in where the large errors lie: those of
// a lens gather at the rim.

#include "geometry/verification/collect_inliers.h"

#include <algorithm>
#include <utility>

#include "geometry/estimation/scoring.h"
#include "geometry/verification/rim.h"
#include "geometry/verification/spread.h"

namespace tiepoint {
namespace {

// Tells whether many of the outermost inliers are missing from `close`, the ones with small errors.
bool HasLargeErrorsAtImageRim(const View& first, const View& second,
                              const TwoViewFitProblem& problem, const Indices& inliers,
                              const Indices& close) {
  const VerifierTuning::InlierCollection& tuning = problem.tuning.collection;
  const bool first_has_rim = !IsSpherical(first.camera->model);
  const bool second_has_rim = !IsSpherical(second.camera->model);
  if (!first_has_rim && !second_has_rim) return false;
  const auto rim_size = static_cast<std::ptrdiff_t>(tuning.rim_inlier_share * inliers.size());
  const double tolerated = tuning.rim_far_inliers_by_chance + tuning.rim_far_share * rim_size;
  if (inliers.size() - close.size() <= tolerated) return false;
  // A bearing's z is the cosine of its angle from the optical axis, so the outermost sort first.
  std::vector<std::pair<double, int>> by_cosine;
  by_cosine.reserve(inliers.size());
  for (const int index : inliers) {
    const BearingPair bearings = problem.matches.Bearings(index);
    by_cosine.emplace_back(
        std::min(first_has_rim ? bearings.first.z() : 1, second_has_rim ? bearings.second.z() : 1),
        index);
  }
  const auto rim_end = by_cosine.begin() + rim_size;
  std::ranges::nth_element(by_cosine, rim_end);
  const auto far_at_rim = std::count_if(by_cosine.begin(), rim_end, [&](const auto& entry) {
    return !std::ranges::binary_search(close, entry.second);
  });
  return far_at_rim > tolerated;
}

// Returns the inliers with small errors if the epipolar model fits closely, and otherwise nothing.
std::optional<Indices> LowErrorInliersIfFitIsPrecise(const View& first, const View& second,
                                                     const TwoViewFitProblem& problem,
                                                     const TwoViewFit& fit) {
  if (!fit.models.fundamental) return std::nullopt;
  const VerifierTuning::InlierCollection& tuning = problem.tuning.collection;
  const double max_error_px = problem.options.max_error;
  const MatchErrors errors = ErrorsOf(*fit.models.fundamental, problem.matches);
  Indices close = errors.InliersAmong(fit.inliers, tuning.close_per_max_error * max_error_px);
  if (errors.Inliers(tuning.very_close_per_max_error * max_error_px).size() <
      tuning.very_close_share * close.size()) {
    return std::nullopt;
  }
  if (tuning.keep_far_inliers_at_rim &&
      HasLargeErrorsAtImageRim(first, second, problem, fit.inliers, close))
    return std::nullopt;
  return close;
}

// Returns how many of the inliers count towards `min_inliers`.
std::ptrdiff_t CountInliersWithAgreeingNeighbours(const FilteredMatches& filtered,
                                                  const Indices& inliers,
                                                  const VerifierTuning::InlierCollection& tuning) {
  if (filtered.filter == MatchFilter::kNone || !tuning.require_agreement)
    return std::ssize(inliers);
  return std::ranges::count_if(
      inliers, [&](int index) { return filtered.evidence[index].agreeing_neighbours > 0; });
}

Matches SelectInRawMatchOrder(const FilteredMatches& filtered, const Indices& indices) {
  constexpr int kAbsent = -1;
  Indices by_raw_order(filtered.matches.size(), kAbsent);
  for (const int index : indices)
    by_raw_order[filtered.evidence[index].position_in_raw_order] = index;
  Matches matches;
  matches.reserve(indices.size());
  for (const int index : by_raw_order) {
    if (index != kAbsent) matches.push_back(filtered.matches[index]);
  }
  return matches;
}

}  // namespace

CollectedInliers CollectInliers(const View& first, const View& second,
                                const FilteredMatches& filtered, const TwoViewFitProblem& problem,
                                const TwoViewFit& fit) {
  const VerifierTuning& tuning = problem.tuning;
  const VerifyOptions& options = problem.options;
  const std::optional<Indices> close = LowErrorInliersIfFitIsPrecise(first, second, problem, fit);
  Indices inliers = close && tuning.collection.drop_far_inliers ? *close : fit.inliers;

  const bool lenses_given = (first.intrinsics_given && second.intrinsics_given) ||
                            problem.focal_certainty == FocalLengthCertainty::kExact;
  if (tuning.rim.enabled && !lenses_given && std::ssize(inliers) >= options.min_inliers) {
    const ImageRimInlierRecovery recovery(first, second, filtered.matches, tuning.rim);
    if (!close || recovery.RejectsTooManyMatchesAtRim(inliers, filtered.sampling_pool_size)) {
      recovery.ExtendInliersOutwards(options.max_error, inliers);
    }
  }

  CollectedInliers collected{SelectInRawMatchOrder(filtered, inliers)};
  collected.are_enough_to_verify_pair =
      CountInliersWithAgreeingNeighbours(filtered, inliers, tuning.collection) >=
          options.min_inliers &&
      (!tuning.collection.require_spread ||
       AreNonCollinearInBothImages(first, second, collected.matches, options.max_error,
                                   tuning.collection));
  return collected;
}

}  // namespace tiepoint
