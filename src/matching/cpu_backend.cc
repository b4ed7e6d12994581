// The CPU back end picks one of the searches in cpu_search.h, and shares the queries among threads.

#include <algorithm>
#include <numeric>

#include "matching/cpu_search.h"

namespace tiepoint {
namespace {

struct CpuDescriptorSet final : LoadedDescriptorSet {
  void SetGuidedMatchingKeypoints(std::span<const GuidedMatchingKeypoint> new_points) override {
    points.assign(new_points.begin(), new_points.end());
  }

  std::span<const Descriptor> descriptors;
  std::vector<GuidedMatchingKeypoint> points;
};

// Returns one of a pair's sets. A plain search gets no points, since another thread may be setting
// them.
FeatureSpans FeaturesOf(const DescriptorSetPair& pair, const LoadedDescriptorSet& loaded) {
  const auto& set = dynamic_cast<const CpuDescriptorSet&>(loaded);
  if (pair.guide == nullptr) return {set.descriptors, {}};
  return {set.descriptors, set.points};
}

class CpuMatchingBackend final : public MatchingBackend {
 public:
  CpuMatchingBackend(const MatchAcceptance& acceptance, int threads, InstructionSet instructions)
      : acceptance_(acceptance),
        threads_(threads),
        instructions_(instructions),
        runner_up_limits_(acceptance.runner_up_limit_by_best_dot(MatchRule::kByOptions)),
        min_accepted_dots_(runner_up_limits_),
        has_ratio_test_(acceptance.ratio() < 1) {}

  std::unique_ptr<LoadedDescriptorSet> Load(std::span<const Descriptor> descriptors) override {
    auto set = std::make_unique<CpuDescriptorSet>();
    set->descriptors = descriptors;
    return set;
  }

  std::vector<std::vector<ScoredMatch>> Search(std::span<const DescriptorSetPair> pairs) override {
    std::vector<std::vector<ScoredMatch>> results;
    results.reserve(pairs.size());
    for (const DescriptorSetPair& pair : pairs) results.push_back(SearchOnePair(pair));
    return results;
  }

 private:
  std::vector<ScoredMatch> SearchOnePair(const DescriptorSetPair& pair) const {
    std::vector<std::uint32_t> query_indices(FeaturesOf(pair, *pair.first).descriptors.size());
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

  // Returns the two nearest targets of each query that `query_indices` lists. For a query whose
  // nearest target fails the thresholds, the result may be another that fails them too.
  std::vector<TwoNearestTargets> FindNearest(const DescriptorSetPair& pair,
                                             MatchDirection direction,
                                             std::span<const std::uint32_t> query_indices) const {
    const FeatureSpans queries = FeaturesOf(pair, pair.Queries(direction));
    const FeatureSpans targets = FeaturesOf(pair, pair.Targets(direction));
    if (pair.guide != nullptr) {
      return FindAll(*MakeGuidedNeighbourSearch(targets, *pair.guide, direction, instructions_),
                     queries, query_indices);
    }
    if (const auto search = MakePrefilteredSearchIfFaster(pair, targets, query_indices.size())) {
      // With no ratio test, screening would reject few queries.
      return pair.rule == MatchRule::kByOptions && has_ratio_test_
                 ? ScreenAndFindRest(*search, queries, query_indices)
                 : FindAll(*search, queries, query_indices);
    }
    return FindAll(*MakeTiledNeighbourSearch(targets, pair.embedding, instructions_), queries,
                   query_indices);
  }

  // Searches in reverse as FindNearest() does, but may leave out the targets whose product with
  // query i, on the common scale, is below `min_dots[i]`.
  std::vector<TwoNearestTargets> FindRivals(const DescriptorSetPair& pair,
                                            std::span<const std::uint32_t> query_indices,
                                            std::span<const std::int32_t> min_dots) const {
    const auto search =
        MakePrefilteredSearchIfFaster(pair, FeaturesOf(pair, *pair.first), query_indices.size());
    if (!search) return FindNearest(pair, MatchDirection::kReverse, query_indices);
    const FeatureSpans queries = FeaturesOf(pair, *pair.second);
    return InBatches(query_indices, [&](auto batch, auto* found) {
      search->FindRivals(queries, batch, &min_dots[batch.data() - query_indices.data()], found);
    });
  }

  // Returns null if the search cannot be prefiltered, or is too small to gain from that.
  std::unique_ptr<CpuScreeningSearch> MakePrefilteredSearchIfFaster(
      [[maybe_unused]] const DescriptorSetPair& pair, [[maybe_unused]] const FeatureSpans& targets,
      [[maybe_unused]] std::size_t query_count) const {
#ifdef __x86_64__
    // Below any of these, all products take less time than the projections.
    constexpr std::size_t kMinQueries = 48;
    constexpr std::size_t kMinTargets = 1024;
    constexpr std::size_t kMinProducts = 1 << 19;
    if (instructions_ == InstructionSet::kAvx2 && pair.guide == nullptr &&
        pair.embedding == DescriptorEmbedding::kUnsignedAsStored && query_count >= kMinQueries &&
        targets.descriptors.size() >= kMinTargets &&
        query_count * targets.descriptors.size() >= kMinProducts) {
      return MakePrefilteredNeighbourSearch(targets);
    }
#endif
    return nullptr;
  }

  // Shares the queries among the threads, which call `find(batch, results)` for each batch.
  template <class Find>
  std::vector<TwoNearestTargets> InBatches(std::span<const std::uint32_t> query_indices,
                                           const Find& find) const {
    std::vector<TwoNearestTargets> found(query_indices.size());
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
    for (std::size_t at = 0; at < query_indices.size(); at += kQueriesPerCpuBatch) {
      const std::size_t count =
          std::min<std::size_t>(kQueriesPerCpuBatch, query_indices.size() - at);
      find(query_indices.subspan(at, count), &found[at]);
    }
    return found;
  }

  std::vector<TwoNearestTargets> FindAll(const CpuNeighbourSearch& search,
                                         const FeatureSpans& queries,
                                         std::span<const std::uint32_t> query_indices) const {
    return InBatches(query_indices,
                     [&](auto batch, auto* found) { search.Find(queries, batch, found); });
  }

  // Finds the true two nearest targets of only those queries that screening does not reject.
  std::vector<TwoNearestTargets> ScreenAndFindRest(
      const CpuScreeningSearch& search, const FeatureSpans& queries,
      std::span<const std::uint32_t> query_indices) const {
    std::vector<TwoNearestTargets> found = InBatches(query_indices, [&](auto batch, auto* results) {
      search.Screen(queries, batch, min_accepted_dots_, results);
    });
    std::vector<std::size_t> rest_positions;
    std::vector<std::uint32_t> rest_indices;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (PassesDistanceAndRatioTests(runner_up_limits_.data(),
                                      DescriptorEmbedding::kUnsignedAsStored, found[i].best_dot,
                                      found[i].runner_up_dot)) {
        rest_positions.push_back(i);
        rest_indices.push_back(query_indices[i]);
      }
    }
    const std::vector<TwoNearestTargets> rest = FindAll(search, queries, rest_indices);
    for (std::size_t i = 0; i < rest.size(); ++i) found[rest_positions[i]] = rest[i];
    return found;
  }

  const MatchAcceptance& acceptance_;
  int threads_;
  InstructionSet instructions_;
  // These are the thresholds of MatchRule::kByOptions.
  std::span<const std::int32_t> runner_up_limits_;
  MinAcceptedDots min_accepted_dots_;
  bool has_ratio_test_;
};

}  // namespace

std::unique_ptr<MatchingBackend> MakeCpuMatchingBackend(const MatchAcceptance& acceptance,
                                                        int threads, InstructionSet instructions) {
  return std::make_unique<CpuMatchingBackend>(acceptance, threads, instructions);
}

}  // namespace tiepoint
