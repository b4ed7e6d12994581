#include "matching/acceptance.h"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

namespace tiepoint {

MatchAcceptance::MatchAcceptance(const MatchOptions& options)
    : options_(options), angle_rad_by_dot_(kIdenticalDescriptorsDot + 1) {
  options.Validate();
  for (int dot = 0; dot <= kIdenticalDescriptorsDot; ++dot) {
    angle_rad_by_dot_[dot] = std::acos(static_cast<double>(dot) / kIdenticalDescriptorsDot);
  }
  for (const MatchRule rule : kMatchRules) {
    const double ratio = rule == MatchRule::kByOptions ? options.ratio : 1;
    std::vector<std::int32_t>& limits = limits_by_rule_[static_cast<std::size_t>(rule)];
    limits.resize(kIdenticalDescriptorsDot + 1);
    int limit = 0;
    for (int best_dot = 1; best_dot <= kIdenticalDescriptorsDot; ++best_dot) {
      while (angle_rad_by_dot_[best_dot] < ratio * angle_rad_by_dot_[limit]) ++limit;
      limits[best_dot] = angle_rad_by_dot_[best_dot] <= options.max_distance ? limit : 0;
    }
  }
}

Matches MatchAcceptance::Rank(std::span<const ScoredMatch> matches,
                              DescriptorEmbedding embedding) const {
  // The key holds the ratio's bits above the index of the first feature.
  struct Ranked {
    std::uint64_t key;
    std::uint32_t second;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(matches.size());
  for (const ScoredMatch& scored : matches) {
    const auto ratio =
        static_cast<float>(angle_rad_by_dot_[DotOnCommonScale(embedding, scored.best_dot)] /
                           angle_rad_by_dot_[DotOnCommonScale(embedding, scored.runner_up_dot)]);
    // Floats that are not negative order as their bits do.
    const std::uint64_t ratio_bits = std::bit_cast<std::uint32_t>(ratio);
    ranked.push_back({ratio_bits << 32 | scored.match.first, scored.match.second});
  }
  // With a GPU, this sort is most of the host's work. Its comparisons are unpredictable, so it
  // gains from having no branches.
  boost::sort::pdqsort_branchless(ranked.begin(), ranked.end(),
                                  [](const Ranked& a, const Ranked& b) { return a.key < b.key; });
  if (options_.max_matches > 0 && std::ssize(ranked) > options_.max_matches) {
    ranked.resize(options_.max_matches);
  }
  Matches result;
  result.reserve(ranked.size());
  for (const Ranked& entry : ranked)
    result.push_back({static_cast<std::uint32_t>(entry.key), entry.second});
  return result;
}

}  // namespace tiepoint
