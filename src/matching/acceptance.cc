#include "matching/acceptance.h"

#include <algorithm>
#include <bit>
#include <boost/sort/insert_sort/insert_sort.hpp>
#include <cmath>
#include <numeric>

namespace tiepoint {
namespace {

// A match whose key holds its ratio's bits above the index of its first feature. Floats that are
// not negative order as their bits do.
struct RankedMatch {
  float Ratio() const { return std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32)); }

  std::uint64_t key;
  std::uint32_t second;
};

// Sorts matches by their keys. With a GPU this is most of the host's work, and comparisons are
// unpredictable. But ratios spread over 0 to 1, so a bucket sort leaves few to be made.
std::vector<RankedMatch> SortedByKey(std::span<const RankedMatch> matches) {
  const std::size_t bucket_count = 4 * matches.size();
  const auto bucket_of = [scale = static_cast<float>(bucket_count),
                          bucket_count](RankedMatch match) {
    return std::min<std::size_t>(static_cast<std::int64_t>(match.Ratio() * scale),
                                 bucket_count - 1);
  };
  // This first counts each bucket's matches, and then says where its next one goes.
  std::vector<std::uint32_t> next(bucket_count);
  std::uint32_t largest_bucket = 0;
  for (const RankedMatch match : matches)
    largest_bucket = std::max(largest_bucket, ++next[bucket_of(match)]);
  std::exclusive_scan(next.begin(), next.end(), next.begin(), std::uint32_t{0});
  std::vector<RankedMatch> sorted(matches.size());
  for (const RankedMatch match : matches) sorted[next[bucket_of(match)]++] = match;

  // Insertion finishes the sort, unless many ratios are equal, as between copies of one photo.
  constexpr std::uint32_t kMaxBucketSizeForInsertion = 32;
  const auto precedes = [](const RankedMatch& a, const RankedMatch& b) { return a.key < b.key; };
  if (largest_bucket <= kMaxBucketSizeForInsertion) {
    boost::sort::insert_sort(sorted.begin(), sorted.end(), precedes);
  } else {
    std::ranges::sort(sorted, precedes);
  }
  return sorted;
}

}  // namespace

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
  std::vector<RankedMatch> ranked;
  ranked.reserve(matches.size());
  for (const ScoredMatch& scored : matches) {
    const auto ratio =
        static_cast<float>(angle_rad_by_dot_[DotOnCommonScale(embedding, scored.best_dot)] /
                           angle_rad_by_dot_[DotOnCommonScale(embedding, scored.runner_up_dot)]);
    const std::uint64_t ratio_bits = std::bit_cast<std::uint32_t>(ratio);
    ranked.push_back({ratio_bits << 32 | scored.match.first, scored.match.second});
  }
  ranked = SortedByKey(ranked);
  if (options_.max_matches > 0 && std::ssize(ranked) > options_.max_matches) {
    ranked.resize(options_.max_matches);
  }
  Matches result;
  result.reserve(ranked.size());
  for (const RankedMatch& entry : ranked)
    result.push_back({static_cast<std::uint32_t>(entry.key), entry.second});
  return result;
}

}  // namespace tiepoint
