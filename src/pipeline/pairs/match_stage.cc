#include "pipeline/pairs/match_stage.h"

namespace tiepoint {
namespace {

// This bounds the cost of a second look. The candidates with the best ratios are kept.
constexpr std::size_t kMaxCandidatesOfSecondLook = 4096;

}  // namespace

void FindRawMatches(std::span<PairTask* const> tasks, PairMatcher& matcher) {
  std::vector<PairToMatch> pairs;
  pairs.reserve(tasks.size());
  for (const PairTask* task : tasks) {
    pairs.push_back({task->pair.first, task->pair.second, /*guide=*/nullptr,
                     task->IsSecondLook() ? MatchRule::kMutualNearest : MatchRule::kByOptions});
  }
  std::vector<Matches> matches = matcher.Match(pairs);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i]->IsSecondLook() && matches[i].size() > kMaxCandidatesOfSecondLook)
      matches[i].resize(kMaxCandidatesOfSecondLook);
    tasks[i]->matches = std::move(matches[i]);
  }
}

}  // namespace tiepoint
