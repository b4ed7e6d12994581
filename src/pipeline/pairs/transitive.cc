#include "pipeline/pairs/transitive.h"

#include <set>

#include "pipeline/pairs/pair_store.h"

namespace tiepoint {
namespace {

std::vector<ImagePair> UnplannedPairsOfNeighbours(const Job& job) {
  std::map<ImageId, std::vector<ImageId>> neighbours;
  for (const auto& [pair, record] : job.scene.pairs) {
    if (record.inlier_count.value_or(0) == 0) continue;
    neighbours[pair.first].push_back(pair.second);
    neighbours[pair.second].push_back(pair.first);
  }
  std::set<ImagePair> pairs;
  for (const auto& [image, others] : neighbours) {
    job.ThrowIfStopped();
    for (const ImageId first : others) {
      for (const ImageId second : others) {
        if (first < second && !job.scene.pairs.contains({first, second}))
          pairs.insert({first, second});
      }
    }
  }
  return {pairs.begin(), pairs.end()};
}

}  // namespace

void MatchTransitively(Job& job, MatchRounds& rounds, int iterations) {
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const std::vector<ImagePair> pairs = UnplannedPairsOfNeighbours(job);
    if (PlanPairs(job, pairs) == 0) return;
    rounds.Run(ListPairTasks(job, pairs));
  }
}

}  // namespace tiepoint
