// Strong pairs join the images into groups, each of one handedness. A few pairs between the groups
// are tried both ways, and the clearest results then say which groups are opposite to which.

#include "multiview/look_alikes/mirrored_images.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/disjoint_sets.h"
#include "base/openmp_for.h"

namespace tiepoint {
namespace {

// A strong pair has this share of the inliers that the strongest pair of each of its images has.
constexpr double kMinShareOfInliersOfStrongPair = 0.5;
// A mirrored photo's true neighbours may be among its weaker pairs, so a group tries this many.
constexpr std::size_t kTrialsPerGroup = 20;
// Two groups are opposite if mirroring gives one of their pairs this many matches, which is this
// many times what any of them has without.
constexpr std::size_t kMinMirroredMatches = 12;
constexpr double kMinGainOfMirroring = 2;

// The pairs that are tried between two groups, and the most matches that any of them has.
struct GroupLink {
  bool IsOpposite() const {
    return mirrored >= kMinMirroredMatches && mirrored >= kMinGainOfMirroring * plain;
  }
  std::size_t Strength() const { return IsOpposite() ? mirrored : plain; }

  std::vector<const MatchedPair*> pairs = {};
  std::size_t mirrored = 0;
  std::size_t plain = 0;
};

std::vector<const MatchedPair*> StrongPairsOf(const MatchGraph& graph) {
  const std::vector<std::size_t> most_inliers = graph.MostUnguidedInliersByImage();
  std::vector<const MatchedPair*> strong;
  for (const MatchedPair& pair : graph.pairs()) {
    const std::size_t most = std::max(most_inliers[pair.first], most_inliers[pair.second]);
    if (pair.unguided_count >= kMinShareOfInliersOfStrongPair * most) strong.push_back(&pair);
  }
  return strong;
}

std::vector<GroupLink> ListLinks(const MatchGraph& graph,
                                 std::span<const MatchedPair* const> strong_pairs) {
  DisjointSets groups(graph.image_count());
  for (const MatchedPair* pair : strong_pairs) groups.Join(pair->first, pair->second);
  std::vector<std::size_t> trials(graph.image_count());
  std::map<std::pair<std::size_t, std::size_t>, GroupLink> by_groups;
  for (const MatchedPair& pair : graph.pairs()) {
    const auto [a, b] = std::pair(groups.Root(pair.first), groups.Root(pair.second));
    if (a != b && std::min(trials[a]++, trials[b]++) < kTrialsPerGroup)
      by_groups[std::minmax(a, b)].pairs.push_back(&pair);
  }
  std::vector<GroupLink> links;
  links.reserve(by_groups.size());
  for (auto& [ends, link] : by_groups) links.push_back(std::move(link));
  return links;
}

// Each image has two items here, for itself and for its mirror image. Items of one set have the
// same handedness.
class HandednessSets {
 public:
  explicit HandednessSets(std::size_t image_count) : count_(image_count), sets_(2 * image_count) {}

  // Does nothing if the two images' relation is known already.
  void Relate(const MatchedPair& pair, bool are_opposite) {
    const std::size_t like_first = pair.second + (are_opposite ? count_ : 0);
    const std::size_t unlike_first = pair.second + (are_opposite ? 0 : count_);
    if (sets_.Root(pair.first) == sets_.Root(unlike_first)) return;
    sets_.Join(pair.first, like_first);
    sets_.Join(pair.first + count_, unlike_first);
  }

  // Marks the images whose handedness is the rarer one among those that they are related to.
  std::vector<bool> Minority() {
    std::vector<std::size_t> sizes(2 * count_);
    for (std::size_t image = 0; image < count_; ++image) ++sizes[sets_.Root(image)];
    const auto rank = [&](std::size_t item) {
      return std::pair(sizes[sets_.Root(item)], sets_.Root(item));
    };
    std::vector<bool> is_in_minority(count_);
    for (std::size_t image = 0; image < count_; ++image)
      is_in_minority[image] = rank(image) < rank(image + count_);
    return is_in_minority;
  }

 private:
  std::size_t count_;
  DisjointSets sets_;
};

}  // namespace

std::vector<bool> FindMirroredImages(const MatchGraph& graph, const TrialMatcher& count_matches,
                                     int threads) {
  const std::vector<const MatchedPair*> strong_pairs = StrongPairsOf(graph);
  std::vector<GroupLink> links = ListLinks(graph, strong_pairs);
  const auto try_pairs = [&](Handedness handedness, std::size_t GroupLink::* most, auto is_wanted) {
    std::vector<std::pair<GroupLink*, const MatchedPair*>> trials;
    for (GroupLink& link : links | std::views::filter(is_wanted)) {
      for (const MatchedPair* pair : link.pairs) trials.emplace_back(&link, pair);
    }
    std::vector<std::size_t> counts(trials.size());
    OpenMpParallelFor(trials.size(), threads, [&](std::size_t i) {
      counts[i] = count_matches(*trials[i].second, handedness);
    });
    for (std::size_t i = 0; i < trials.size(); ++i)
      trials[i].first->*most = std::max(trials[i].first->*most, counts[i]);
  };
  const auto has_mirrored_matches = [](const GroupLink& link) {
    return link.mirrored >= kMinMirroredMatches;
  };
  try_pairs(Handedness::kOpposite, &GroupLink::mirrored, [](const GroupLink&) { return true; });
  try_pairs(Handedness::kSame, &GroupLink::plain, has_mirrored_matches);
  if (std::ranges::none_of(links, &GroupLink::IsOpposite))
    return std::vector<bool>(graph.image_count());
  try_pairs(Handedness::kSame, &GroupLink::plain, std::not_fn(has_mirrored_matches));
  std::ranges::stable_sort(links, std::greater(), &GroupLink::Strength);
  HandednessSets sets(graph.image_count());
  for (const MatchedPair* pair : strong_pairs) sets.Relate(*pair, /*are_opposite=*/false);
  for (const GroupLink& link : links) sets.Relate(*link.pairs.front(), link.IsOpposite());
  for (const MatchedPair& pair : graph.pairs()) sets.Relate(pair, /*are_opposite=*/false);
  return sets.Minority();
}

}  // namespace tiepoint
