#include "matching/two_pass.h"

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

}  // namespace tiepoint
