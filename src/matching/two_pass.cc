#include "matching/two_pass.h"

#include <numeric>

namespace tiepoint {

std::vector<std::vector<ScoredMatch>> ForwardReverseMatchingBackend::Search(
    std::span<const DescriptorSetPair> pairs) {
  std::vector<std::vector<ScoredMatch>> results;
  results.reserve(pairs.size());
  for (const DescriptorSetPair& pair : pairs) results.push_back(SearchOnePair(pair));
  return results;
}

std::vector<ScoredMatch> ForwardReverseMatchingBackend::SearchOnePair(
    const DescriptorSetPair& pair) {
  const std::span<const std::int32_t> limits = acceptance_.runner_up_limit_by_best_dot(pair.rule);
  const auto accepts = [&](const TwoNearestTargets& found) {
    return PassesDistanceAndRatioTests(limits.data(), pair.embedding, found.best_dot,
                                       found.runner_up_dot);
  };
  std::vector<std::uint32_t> query_indices(DescriptorCount(*pair.first));
  std::iota(query_indices.begin(), query_indices.end(), 0);
  const std::vector<TwoNearestTargets> forward =
      FindNearest(pair, MatchDirection::kForward, query_indices);
  std::vector<ScoredMatch> passed;
  query_indices.clear();
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    if (!accepts(forward[i])) continue;
    passed.push_back({{i, forward[i].best_target}, forward[i].best_dot, forward[i].runner_up_dot});
    query_indices.push_back(forward[i].best_target);
  }
  if (passed.empty() || !acceptance_.cross_check(pair.rule)) return passed;

  // A match fails the cross-check exactly if another feature reaches the limit for its runner-up.
  // The limit is never above the match's own product.
  std::vector<std::int32_t> min_dots;
  min_dots.reserve(passed.size());
  for (const ScoredMatch& match : passed)
    min_dots.push_back(limits[DotOnCommonScale(pair.embedding, match.best_dot)]);
  const std::vector<TwoNearestTargets> reverse = FindRivals(pair, query_indices, min_dots);
  std::vector<ScoredMatch> mutual;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (accepts(reverse[i]) && reverse[i].best_target == passed[i].match.first) {
      mutual.push_back(passed[i]);
    }
  }
  return mutual;
}

}  // namespace tiepoint
