#include "multiview/look_alikes/mirrored_images.h"

#include <algorithm>

#include "base/disjoint_sets.h"
#include "base/pooled_for.h"

namespace tiepoint {
namespace {

// A strong pair has this share of the inliers that the strongest pair of each of its images has.
constexpr double kMinShareOfInliersOfStrongPair = 0.5;
// A mirrored photo's true neighbours may be among its weaker pairs, so a group tries this many.
constexpr std::size_t kTrialsPerGroup = 20;
// A mirrored group has a pair with this many matches when it is mirrored back, which is this many
// times what any of its pairs has as it is.
constexpr std::size_t kMinMirroredMatches = 12;
constexpr double kMinGainOfMirroring = 2;

// A pair that leads from one group to another.
struct MirrorTrial {
  const MatchedPair* pair;
  std::size_t other_group;
  std::size_t mirrored_matches = 0;
  std::size_t plain_matches = 0;
};

std::vector<std::vector<std::size_t>> GroupByStrongPairs(const MatchGraph& graph) {
  const std::vector<std::size_t> most_inliers = graph.MostUnguidedInliersByImage();
  DisjointSets connected(graph.image_count());
  for (const MatchedPair& pair : graph.pairs()) {
    const std::size_t most = std::max(most_inliers[pair.first], most_inliers[pair.second]);
    if (pair.unguided_count >= kMinShareOfInliersOfStrongPair * most)
      connected.Join(pair.first, pair.second);
  }
  return connected.Sets();
}

std::vector<std::vector<MirrorTrial>> ListTrials(const MatchGraph& graph,
                                                 std::span<const std::vector<std::size_t>> groups) {
  std::vector<std::size_t> group_of_image(graph.image_count());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const std::size_t image : groups[group]) group_of_image[image] = group;
  }
  std::vector<std::vector<MirrorTrial>> trials(groups.size());
  for (const MatchedPair& pair : graph.pairs()) {
    const auto [a, b] = std::pair(group_of_image[pair.first], group_of_image[pair.second]);
    for (const auto& [group, other] : {std::pair(a, b), {b, a}}) {
      if (group != other && group > 0 && trials[group].size() < kTrialsPerGroup)
        trials[group].push_back({&pair, other});
    }
  }
  return trials;
}

// Returns 0 if mirroring gives too few matches.
double GainOfMirroring(std::span<const MirrorTrial> trials) {
  std::size_t mirrored = 0;
  std::size_t plain = 1;
  for (const MirrorTrial& trial : trials) {
    mirrored = std::max(mirrored, trial.mirrored_matches);
    plain = std::max(plain, trial.plain_matches);
  }
  return mirrored >= kMinMirroredMatches ? static_cast<double>(mirrored) / plain : 0;
}

}  // namespace

std::vector<std::vector<std::size_t>> FindMirroredGroups(const MatchGraph& graph,
                                                         const TrialMatcher& count_matches,
                                                         int threads) {
  const std::vector<std::vector<std::size_t>> groups = GroupByStrongPairs(graph);
  std::vector<std::vector<MirrorTrial>> trials = ListTrials(graph, groups);
  OpenMpParallelFor(trials.size(), threads, [&](std::size_t group) {
    for (MirrorTrial& trial : trials[group])
      trial.mirrored_matches = count_matches(*trial.pair, Handedness::kOpposite);
    if (GainOfMirroring(trials[group]) == 0) return;
    for (MirrorTrial& trial : trials[group])
      trial.plain_matches = count_matches(*trial.pair, Handedness::kSame);
  });
  // A mirrored group's neighbours gain by mirroring too, but less, and not once it is gone.
  std::vector<std::vector<std::size_t>> mirrored;
  while (!trials.empty()) {
    const auto best = std::ranges::max_element(trials, {}, GainOfMirroring);
    if (GainOfMirroring(*best) < kMinGainOfMirroring) break;
    const std::size_t found = best - trials.begin();
    mirrored.push_back(groups[found]);
    best->clear();
    for (std::vector<MirrorTrial>& others : trials)
      std::erase_if(others, [&](const MirrorTrial& trial) { return trial.other_group == found; });
  }
  return mirrored;
}

}  // namespace tiepoint
