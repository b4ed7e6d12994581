#include "geometry/verification/filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "geometry/verification/affine_agreement.h"
#include "geometry/verification/affine_patches.h"
#include "geometry/verification/overlay.h"
#include "geometry/verification/still_matches.h"

namespace tiepoint {
namespace {

int CountMatchesWithAffineAgreement(std::span<const MatchNeighbourCounts> neighbours,
                                    int min_agreement) {
  return static_cast<int>(
      std::ranges::count_if(neighbours, [&](const MatchNeighbourCounts& counts) {
        return counts.affine_consistent >= min_agreement;
      }));
}

// Returns a match's weight in the MSAC score, before the weights are normalised.
float MsacWeightOfMatch(const MatchNeighbourCounts& counts,
                        const VerifierTuning::AffineAgreement& tuning) {
  const int agreeing = tuning.weight_by_agreement
                           ? std::min(counts.affine_consistent, tuning.max_weighted_agreement)
                           : 0;
  const int crowding = tuning.weight_by_crowding ? counts.within_crowding_radius : 1;
  return std::sqrt((1.0f + agreeing) / crowding);
}

// Scales the weights to a mean of 1 over the pool, so that a score still counts matches.
void NormalizeMsacWeights(FilteredMatches& filtered) {
  float total = 0;
  for (int i = 0; i < filtered.sampling_pool_size; ++i) total += filtered.evidence[i].msac_weight;
  for (MatchEvidence& evidence : filtered.evidence) {
    evidence.msac_weight = evidence.msac_weight * filtered.sampling_pool_size / total;
  }
}

// Fills `filtered` with the matches in order of their agreement, unless too few have any.
void RankByAffineAgreement(const View& first, const View& second, std::span<const Match> matches,
                           int min_inliers, const VerifierTuning::AffineAgreement& tuning,
                           FilteredMatches& filtered) {
  const std::vector<MatchNeighbourCounts> neighbours =
      CountNeighbours(first, second, matches, tuning);
  const int coherent = CountMatchesWithAffineAgreement(neighbours, tuning.coherent_agreement);
  filtered.counts.coherent = coherent;
  if (tuning.reject_early && (coherent < tuning.min_coherent_matches ||
                              CountMatchesWithAffineAgreement(neighbours, 1) < min_inliers)) {
    return;
  }

  std::vector<int> order(matches.size());
  std::iota(order.begin(), order.end(), 0);
  filtered.sampling_pool_size = static_cast<int>(matches.size());
  if (tuning.rank_by_agreement) {
    std::ranges::stable_sort(order, std::greater(), [&](int index) {
      return std::min(neighbours[index].affine_consistent, tuning.max_ranked_agreement);
    });
    filtered.sampling_pool_size = std::max(coherent, min_inliers);
  }
  filtered.matches.reserve(order.size());
  filtered.evidence.reserve(order.size());
  for (const int index : order) {
    filtered.matches.push_back(matches[index]);
    filtered.evidence.push_back({.position_in_raw_order = index,
                                 .agreeing_neighbours = neighbours[index].affine_consistent,
                                 .msac_weight = MsacWeightOfMatch(neighbours[index], tuning)});
  }
  NormalizeMsacWeights(filtered);
}

Matches MatchesInScene(const View& first, const View& second, std::span<const Match> raw,
                       const VerifyOptions& options, const VerifierTuning& tuning) {
  Matches storage;
  const std::span<const Match> moving =
      WithoutStillMatches(first, second, raw, options.min_motion, storage);
  return WithoutOverlay(first, second, moving, tuning.overlay);
}

// Fills `filtered` with the matches in their own order, all in the pool and with equal weights.
void PoolAllMatches(Matches matches, int agreeing_neighbours, FilteredMatches& filtered) {
  filtered.sampling_pool_size = static_cast<int>(matches.size());
  for (int i = 0; i < filtered.sampling_pool_size; ++i)
    filtered.evidence.push_back({i, agreeing_neighbours});
  filtered.matches = std::move(matches);
}

}  // namespace

FilteredMatches FilterMatches(const View& first, const View& second, std::span<const Match> raw,
                              const VerifyOptions& options, const VerifierTuning& tuning) {
  Matches in_scene = MatchesInScene(first, second, raw, options, tuning);
  FilteredMatches filtered;
  filtered.counts.on_overlay = static_cast<int>(raw.size() - in_scene.size());
  if (std::ssize(in_scene) < options.min_inliers) return filtered;

  filtered.has_affine_agreement =
      first.has_keypoint_scales_and_angles && second.has_keypoint_scales_and_angles;
  if (filtered.has_affine_agreement) {
    RankByAffineAgreement(first, second, in_scene, options.min_inliers, tuning.agreement, filtered);
  } else {
    PoolAllMatches(std::move(in_scene), /*agreeing_neighbours=*/0, filtered);
  }
  return filtered;
}

FilteredMatches FilterMatchesByPatches(const View& first, const View& second,
                                       std::span<const Match> raw, const VerifyOptions& options,
                                       const VerifierTuning& tuning) {
  const Matches in_scene = MatchesInScene(first, second, raw, options, tuning);
  Matches in_patches = KeepMatchesInAffinePatches(first, second, in_scene, tuning.patches);
  FilteredMatches filtered;
  filtered.has_affine_agreement = true;
  filtered.are_in_patches = true;
  filtered.counts.on_overlay = static_cast<int>(raw.size() - in_scene.size());
  filtered.counts.coherent = static_cast<int>(in_patches.size());
  if (std::ssize(in_patches) >= options.min_inliers)
    PoolAllMatches(std::move(in_patches), /*agreeing_neighbours=*/1, filtered);
  return filtered;
}

}  // namespace tiepoint
