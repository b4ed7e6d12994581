#include "pairing/rules.h"

#include "pairing/by_order.h"
#include "pairing/by_position.h"

namespace tiepoint {
namespace {

void AddAllPairs(std::size_t count, IndexPairs& pairs) {
  for (std::size_t a = 0; a < count; ++a) {
    for (std::size_t b = a + 1; b < count; ++b) pairs.emplace_back(a, b);
  }
}

void AddPairsByAppearance(const Collection& images, const SimilarQuery& query, IndexPairs& pairs) {
  if (query.queries.empty()) return;
  const std::vector<Ranking> rankings = images.find_similar(query);
  for (std::size_t i = 0; i < rankings.size(); ++i) {
    for (const Similar& similar : rankings[i])
      pairs.push_back(PairOf(query.queries[i], similar.image));
  }
}

}  // namespace

PairingMethods::PairingMethods(const PairingOptions& options, std::size_t images) {
  using enum PairingRule;
  const bool combines = options.rule == kAuto && images > kMostImagesForAllPairs;
  all_pairs = options.rule == kExhaustive || (options.rule == kAuto && !combines);
  order = combines || options.rule == kSequential;
  loops = order && options.loop_closure;
  position = combines || options.rule == kSpatial;
  appearance = combines || options.rule == kRetrieval;
}

FirstRound PlanFirstRound(const Collection& images, const PairingOptions& options) {
  FirstRound round;
  if (images.size() < 2) return round;
  const PairingMethods methods(options, images.size());
  if (methods.all_pairs) AddAllPairs(images.size(), round.pairs);
  if (methods.order) AddPairsByOrder(images, options, round.pairs);
  if (methods.loops) AddLoopClosures(images, options, round.pairs);
  SimilarQuery query(images.size(), options.neighbours);
  if (methods.position) {
    std::vector<std::size_t> unplaced =
        AddPairsByPosition(images, 2 * options.neighbours, round.pairs);
    round.placed = images.size() - unplaced.size();
    if (!methods.appearance) query.queries = std::move(unplaced);
  }
  if (methods.FollowsUp()) AddPairsByAppearance(images, query, round.pairs);
  SortAndDropRepeats(round.pairs);
  return round;
}

}  // namespace tiepoint
