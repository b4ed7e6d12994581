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
  const auto accepts = [&](const TwoNearestTargets& found) {
    return PassesDistanceAndRatioTests(acceptance_.runner_up_limit_by_best_dot(pair.rule).data(),
                                       pair.embedding, found.best_dot, found.runner_up_dot);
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

  const std::vector<TwoNearestTargets> reverse =
      FindNearest(pair, MatchDirection::kReverse, query_indices);
  std::vector<ScoredMatch> mutual;
  for (std::size_t i = 0; i < passed.size(); ++i) {
    if (accepts(reverse[i]) && reverse[i].best_target == passed[i].match.first) {
      mutual.push_back(passed[i]);
    }
  }
  return mutual;
}

}  // namespace tiepoint
