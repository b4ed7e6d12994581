#pragma once

// The CPU matcher's three ways to find a query's two nearest targets. All are exact.

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "matching/two_pass.h"

namespace tiepoint {

// A search takes this many queries at once, one to each vector lane. Such a batch is a panel.
constexpr int kQueriesPerCpuBatch = 32;

// The descriptors of one set and, for a guided search, their points.
struct FeatureSpans {
  std::span<const Descriptor> descriptors;
  std::span<const GuidedMatchingKeypoint> points;
};

// A descriptor whose elements are widened to 16 bits. With one side of a dot product in this form,
// the compiler multiplies and adds two elements in one instruction.
class Int16Descriptor {
 public:
  Int16Descriptor() = default;
  TIEPOINT_INLINE explicit Int16Descriptor(const Descriptor& descriptor) {
    for (int i = 0; i < kDescriptorSize; ++i) elements_[i] = descriptor[i];
  }

  TIEPOINT_INLINE std::int32_t Dot(const Descriptor& other) const {
    std::int32_t sum = 0;
    for (int i = 0; i < kDescriptorSize; ++i) sum += elements_[i] * std::int16_t{other[i]};
    return sum;
  }

 private:
  alignas(32) std::array<std::int16_t, kDescriptorSize> elements_;
};

// Searches one set of targets, which it holds in the layout that it needs. Several threads may
// share one search.
class CpuNeighbourSearch {
 public:
  virtual ~CpuNeighbourSearch() = default;

  // Writes the two nearest targets of up to kQueriesPerCpuBatch listed queries into `found`, whose
  // elements must start at zero.
  virtual void Find(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                    TwoNearestTargets* found) const = 0;
};

// The acceptance tests turned round: the dot product that a nearest target needs to be accepted.
class MinAcceptedDots {
 public:
  // Takes the table of MatchAcceptance, whose elements never fall.
  explicit MinAcceptedDots(std::span<const std::int32_t> runner_up_limit_by_best_dot) {
    for (int step = 0; step < std::ssize(min_dots_); ++step) {
      min_dots_[step] = static_cast<std::int32_t>(
          std::ranges::upper_bound(runner_up_limit_by_best_dot, step * kDotsPerStep) -
          runner_up_limit_by_best_dot.begin());
    }
  }

  // Returns a dot product below which no target is accepted if its runner-up has `dot` or more.
  TIEPOINT_INLINE std::int32_t WithRunnerUp(std::int32_t dot) const {
    return min_dots_[Min(dot, kIdenticalDescriptorsDot) / kDotsPerStep];
  }

 private:
  // The table is coarse so that it stays in the first-level cache.
  static constexpr int kDotsPerStep = 256;
  std::array<std::int32_t, kIdenticalDescriptorsDot / kDotsPerStep + 1> min_dots_{};
};

// A search that can tell which queries have no match for less than it costs to find their two
// nearest targets. Most queries have none.
class CpuScreeningSearch : public CpuNeighbourSearch {
 public:
  // Works as Find() does, but may leave out a target that would not be accepted with the best so
  // far as its runner-up. If the tests reject a query's result, they reject its true one too:
  // either its best target was left out, or the true runner-up is at least as near as this one.
  virtual void Screen(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                      const MinAcceptedDots& min_accepted_dots, TwoNearestTargets* found) const = 0;

  // Works as Find() does, but may leave out the targets whose product with query q is below
  // `min_dots[q]`.
  virtual void FindRivals(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                          const std::int32_t* min_dots, TwoNearestTargets* found) const = 0;
};

// Returns a search that computes every dot product.
std::unique_ptr<CpuNeighbourSearch> MakeTiledNeighbourSearch(const FeatureSpans& targets,
                                                             DescriptorEmbedding embedding,
                                                             InstructionSet instructions);

// Returns a search for AVX2 that rules most targets out by their projections. It needs the plain
// embedding, and at least one target.
std::unique_ptr<CpuScreeningSearch> MakePrefilteredNeighbourSearch(const FeatureSpans& targets);

// Returns a search that computes only the dot products that the guide allows.
std::unique_ptr<CpuNeighbourSearch> MakeGuidedNeighbourSearch(const FeatureSpans& targets,
                                                              const Guide& guide,
                                                              MatchDirection direction,
                                                              InstructionSet instructions);

}  // namespace tiepoint
