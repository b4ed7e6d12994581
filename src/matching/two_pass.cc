#include "matching/two_pass.h"

#include <numeric>

namespace tiepoint {
namespace {

bool PassesThresholds(const MatchAcceptance& acceptance, const DescriptorSetPair& pair,
                      const TwoNearestTargets& found) {
  return PassesDistanceAndRatioTests(acceptance.runner_up_limit_by_best_dot(pair.rule).data(),
                                     pair.embedding, found.best_dot, found.runner_up_dot);
}

}  // namespace

std::vector<ScoredMatch> MatchesThatPass(const MatchAcceptance& acceptance,
                                         const DescriptorSetPair& pair,
                                         std::span<const TwoNearestTargets> forward) {
  std::vector<ScoredMatch> passed;
  for (std::uint32_t i = 0; i < forward.size(); ++i) {
    if (!PassesThresholds(acceptance, pair, forward[i])) continue;
    passed.push_back({{i, forward[i].best_target}, forward[i].best_dot, forward[i].runner_up_dot});
  }
  return passed;
}

std::vector<std::uint32_t> ChosenTargetsOf(std::span<const ScoredMatch> matches) {
  std::vector<std::uint32_t> targets;
  targets.reserve(matches.size());
  for (const ScoredMatch& scored : matches) targets.push_back(scored.match.second);
  return targets;
}

std::vector<ScoredMatch> MutualMatches(const MatchAcceptance& acceptance,
                                       const DescriptorSetPair& pair,
                                       std::span<const ScoredMatch> matches,
                                       std::span<const TwoNearestTargets> reverse) {
  std::vector<ScoredMatch> mutual;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (PassesThresholds(acceptance, pair, reverse[i]) &&
        reverse[i].best_target == matches[i].match.first) {
      mutual.push_back(matches[i]);
    }
  }
  return mutual;
}

std::vector<std::vector<ScoredMatch>> ForwardReverseMatchingBackend::Search(
    std::span<const DescriptorSetPair> pairs) {
  std::vector<std::vector<ScoredMatch>> results;
  results.reserve(pairs.size());
  for (const DescriptorSetPair& pair : pairs) results.push_back(SearchOnePair(pair));
  return results;
}

std::vector<ScoredMatch> ForwardReverseMatchingBackend::SearchOnePair(
    const DescriptorSetPair& pair) {
  std::vector<std::uint32_t> query_indices(DescriptorCount(*pair.first));
  std::iota(query_indices.begin(), query_indices.end(), 0);
  std::vector<ScoredMatch> passed = MatchesThatPass(
      acceptance_, pair, FindNearest(pair, MatchDirection::kForward, query_indices));
  if (passed.empty() || !acceptance_.cross_check(pair.rule)) return passed;

  // A match fails the cross-check exactly if another feature reaches the limit for its runner-up.
  // The limit is never above the match's own product.
  const std::span<const std::int32_t> limits = acceptance_.runner_up_limit_by_best_dot(pair.rule);
  std::vector<std::int32_t> min_dots;
  min_dots.reserve(passed.size());
  for (const ScoredMatch& match : passed)
    min_dots.push_back(limits[DotOnCommonScale(pair.embedding, match.best_dot)]);
  return MutualMatches(acceptance_, pair, passed,
                       FindRivals(pair, ChosenTargetsOf(passed), min_dots));
}

}  // namespace tiepoint
