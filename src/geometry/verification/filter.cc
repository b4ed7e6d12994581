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
  const float scale = filtered.sampling_pool_size / total;
  for (MatchEvidence& evidence : filtered.evidence) evidence.msac_weight *= scale;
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

  // This is a counting sort by rank, which keeps the order of the matches that have the same.
  const int ranks = tuning.rank_by_agreement ? tuning.max_ranked_agreement + 1 : 1;
  const auto rank_of = [&](const MatchNeighbourCounts& counts) {
    return std::max(0, ranks - 1 - counts.affine_consistent);
  };
  std::vector<int> next_by_rank(ranks);
  for (const MatchNeighbourCounts& counts : neighbours) ++next_by_rank[rank_of(counts)];
  std::exclusive_scan(next_by_rank.begin(), next_by_rank.end(), next_by_rank.begin(), 0);
  const int count = static_cast<int>(matches.size());
  filtered.sampling_pool_size = tuning.rank_by_agreement ? std::max(coherent, min_inliers) : count;
  filtered.matches.resize(count);
  filtered.evidence.resize(count);
  for (int index = 0; index < count; ++index) {
    const int position = next_by_rank[rank_of(neighbours[index])]++;
    filtered.matches[position] = matches[index];
    filtered.evidence[position] = {.position_in_raw_order = index,
                                   .agreeing_neighbours = neighbours[index].affine_consistent,
                                   .msac_weight = MsacWeightOfMatch(neighbours[index], tuning)};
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

  if (first.has_keypoint_scales_and_angles && second.has_keypoint_scales_and_angles) {
    filtered.filter = MatchFilter::kAffineAgreement;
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
  filtered.filter = MatchFilter::kAffinePatches;
  filtered.counts.on_overlay = static_cast<int>(raw.size() - in_scene.size());
  filtered.counts.coherent = static_cast<int>(in_patches.size());
  if (std::ssize(in_patches) >= options.min_inliers)
    PoolAllMatches(std::move(in_patches), /*agreeing_neighbours=*/1, filtered);
  return filtered;
}

}  // namespace tiepoint
