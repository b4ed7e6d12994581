#include "multiview/look_alikes/triplet_check.h"

#include <algorithm>
#include <ranges>

#include "base/openmp_for.h"

namespace tiepoint {
namespace {

constexpr std::size_t kThirdImagesTried = 3;
constexpr std::size_t kMatchesForTriplets = 256;
// A finding needs this many triplets of one kind, and they must be this share of all.
constexpr std::size_t kMinTriplets = 5;
constexpr double kMinShareOfTriplets = 0.7;

constexpr std::uint32_t kNoFeature = UINT32_MAX;

// Some of a pair's matches, and the triplets that they close and break.
struct TripletVotes {
  bool AreMost(std::size_t count) const {
    return count >= kMinTriplets && count >= kMinShareOfTriplets * (closed + broken);
  }

  Matches matches = {};
  std::size_t closed = 0;
  std::size_t broken = 0;
};

// Returns the match in the pair's other image for each feature of `image`.
std::vector<std::uint32_t> MatchesByFeature(const MatchGraph& graph, const MatchedPair& pair,
                                            std::uint32_t image) {
  std::vector<std::uint32_t> matches(graph.FeaturesOf(image).size(), kNoFeature);
  for (const auto [first, second] : pair.UnguidedInliers()) {
    if (image == pair.first) {
      matches[first] = second;
    } else {
      matches[second] = first;
    }
  }
  return matches;
}

}  // namespace

bool TripletCheck::IsStrayOf(std::size_t index, std::uint32_t from, Match match) const {
  const MatchedPair& pair = graph_.pairs()[index];
  if (from != pair.first) std::swap(match.first, match.second);
  return IsStray(evidence_[index].main_motion, CellsOf(graph_, pair, match));
}

// Strays may be false when the other matches are true. So they need a confirmation of their own if
// there are many, and those of a believed pair confirm nothing.
TripletCheck::Finding TripletCheck::Check(std::size_t index,
                                          std::span<const Triangle> triangles) const {
  const MatchedPair& pair = graph_.pairs()[index];
  const Matches sample = SampleUnguidedInliers(pair, kMatchesForTriplets);
  TripletVotes followers;
  TripletVotes strays;
  for (const Match match : sample)
    (IsStrayOf(index, pair.first, match) ? strays : followers).matches.push_back(match);
  const bool needs_strays = AreStraysSubstantial(strays.matches.size(), sample.size());
  for (const Triangle& triangle : triangles) {
    const auto from_first = MatchesByFeature(graph_, graph_.pairs()[triangle.first], pair.first);
    const auto from_second = MatchesByFeature(graph_, graph_.pairs()[triangle.second], pair.second);
    for (TripletVotes* votes : {&followers, &strays}) {
      for (const auto [first, second] : votes->matches) {
        const auto [a, b] = std::pair(from_first[first], from_second[second]);
        if (a == kNoFeature || b == kNoFeature) continue;
        if (a != b) {
          ++votes->broken;
        } else if (!IsStrayOf(triangle.first, pair.first, {first, a}) &&
                   !IsStrayOf(triangle.second, pair.second, {second, b})) {
          ++votes->closed;
        }
      }
    }
    if (followers.AreMost(followers.closed) && (!needs_strays || strays.AreMost(strays.closed)))
      return Finding::kConfirmed;
  }
  return followers.AreMost(followers.broken) || strays.AreMost(strays.broken) ? Finding::kRefuted
                                                                              : Finding::kUndecided;
}

bool TripletCheck::IsRefuted(std::size_t pair, const BelievedGraph& believed) const {
  return Check(pair, believed.StrongestTriangles(graph_.pairs()[pair], kThirdImagesTried)) ==
         Finding::kRefuted;
}

// Each round sees only the pairs of earlier rounds, so that the threads do not change the result.
std::vector<std::size_t> TripletCheck::BelieveConfirmed(std::vector<std::size_t>& candidates,
                                                        BelievedGraph& believed,
                                                        int max_rounds) const {
  std::vector<std::size_t> confirmed;
  std::vector<std::vector<Triangle>> tried(graph_.pairs().size());
  std::vector<std::uint8_t> is_confirmed(graph_.pairs().size());
  std::vector<bool> has_new_pairs(graph_.image_count(), true);
  for (int round = 0; round < max_rounds; ++round) {
    OpenMpParallelForInChunks(candidates.size(), threads_, [&](std::size_t i) {
      const std::size_t index = candidates[i];
      const MatchedPair& pair = graph_.pairs()[index];
      if (!has_new_pairs[pair.first] && !has_new_pairs[pair.second]) return;
      std::vector<Triangle> triangles = believed.StrongestTriangles(pair, kThirdImagesTried);
      if (triangles == tried[index]) return;
      is_confirmed[index] = Check(index, triangles) == Finding::kConfirmed ? 1 : 0;
      tried[index] = std::move(triangles);
    });
    has_new_pairs.assign(graph_.image_count(), false);
    const auto is_taken = [&](std::size_t index) { return is_confirmed[index] != 0; };
    for (const std::size_t index : candidates | std::views::filter(is_taken)) {
      believed.Add(index);
      confirmed.push_back(index);
      has_new_pairs[graph_.pairs()[index].first] = true;
      has_new_pairs[graph_.pairs()[index].second] = true;
    }
    if (std::erase_if(candidates, is_taken) == 0) break;
  }
  return confirmed;
}

}  // namespace tiepoint
