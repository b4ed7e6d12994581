// Prefilters all targets by their projections, which are short and whose sums fit 16 bits,
// and works out the true product of only the few that could matter.
//
// Let a and b be the projections of the query q and a target t, so that |a - b| <= g |q - t| + e
// (see cpu_projection.h). Let T be the largest |t|^2. A product of r or more means that
//
//   |q - t|^2 + (T - |t|^2) <= |q|^2 + T - 2 r = D,  and so  |a - b|^2 + g^2 (T - |t|^2) <= R^2,
//
// where R = g sqrt(D) + e. The target's score, a.b - (|b|^2 + g^2 (T - |t|^2)) / 2, then lies
// between (|a|^2 - R^2) / 2 and |a|^2 / 2. Scores are computed modulo 2^16. If that whole range
// fits a signed 16-bit number, a score can wrap only into it, and never out of it. If it does not
// fit, every target passes.

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "matching/cpu_projection.h"
#include "matching/cpu_search.h"
#include "matching/set_bits.h"

namespace tiepoint {
namespace {

// Each step of the prefilter multiplies two elements.
constexpr int kElementPairsPerProjection = kProjectedSize / 2;
constexpr int kQueriesPerSimdVector = 16;
constexpr int kSimdVectorsPerQueryBatch = kQueriesPerCpuBatch / kQueriesPerSimdVector;
// This many targets are prefiltered together, since their sums just fill the registers.
constexpr std::size_t kTargetsPerPrefilterGroup = 5;
constexpr std::size_t kTargetsPerMask = 64;
// At most this many groups are prefiltered before the targets that passed are scored. That spares
// the prefilter a branch that cannot be predicted.
constexpr std::size_t kMaxGroupsPerRound = kTargetsPerMask;

constexpr int kLowestScore = std::numeric_limits<std::int16_t>::min();
constexpr int kHighestScore = std::numeric_limits<std::int16_t>::max();

using Uint16x16 [[gnu::vector_size(32)]] = std::uint16_t;
using Int16x16 [[gnu::vector_size(32)]] = std::int16_t;

template <class Elements>
TIEPOINT_INLINE std::int32_t SquaredLength(const Elements& elements) {
  std::int32_t sum = 0;
  for (const auto element : elements) sum += std::int16_t{element} * std::int16_t{element};
  return sum;
}

// Returns two adjacent elements, each plus `offset`, as the bytes of one 16-bit value.
TIEPOINT_INLINE std::uint16_t ElementPairAt(const ProjectedDescriptor& projected, std::size_t step,
                                            int offset) {
  return static_cast<std::uint8_t>(projected[2 * step] + offset) |
         static_cast<std::uint8_t>(projected[2 * step + 1] + offset) << 8;
}

TIEPOINT_INLINE std::uint32_t Twice(std::uint16_t value) { return value * 0x10001U; }

// The projections of targets that are prefiltered together. Each 16-bit value is there twice, since
// only 32 bits can be spread over a vector as they are loaded.
struct PrefilterTargetGroup {
  // Each target's score starts from the terms that do not depend on the query.
  std::array<std::uint32_t, kTargetsPerPrefilterGroup> initial_scores;
  std::array<std::array<std::uint32_t, kTargetsPerPrefilterGroup>, kElementPairsPerProjection>
      element_pairs;
};

// The projections of up to kQueriesPerCpuBatch queries, and the score that a target needs for each.
class PrefilterQueryBatch {
 public:
  PrefilterQueryBatch(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                      const DescriptorProjection& projection, int max_target_squared_norm)
      : max_gain_(projection.max_gain()) {
    for (std::size_t q = 0; q < query_indices.size(); ++q) {
      const Descriptor& query = queries.descriptors[query_indices[q]];
      const ProjectedDescriptor projected = projection.Project(query);
      for (int step = 0; step < kElementPairsPerProjection; ++step) {
        element_pairs[step][VectorOf(q)][LaneOf(q)] =
            ElementPairAt(projected, step, kMaxProjectedElement);
      }
      wide_queries[q] = Int16Descriptor(query);
      projected_squared_norms_[q] = SquaredLength(projected);
      query_plus_max_target_squared_norms_[q] = SquaredLength(query) + max_target_squared_norm;
    }
  }

  // Sets query q's bound, so that every target whose product is `min_dot` or more passes.
  TIEPOINT_INLINE void SetMinDot(std::size_t q, std::int32_t min_dot) {
    const float squared_distance = Max(0, query_plus_max_target_squared_norms_[q] - 2 * min_dot);
    const float radius = max_gain_ * std::sqrt(squared_distance) + std::sqrt(float{kProjectedSize});
    // The margin of 2 covers the rounding of the targets' initial scores and of these floats.
    constexpr int kMargin = 2;
    const int score =
        static_cast<int>((projected_squared_norms_[q] - radius * radius) / 2) - kMargin;
    const bool fits = projected_squared_norms_[q] / 2 + kMargin <= kHighestScore;
    min_passing_scores[VectorOf(q)][LaneOf(q)] =
        static_cast<std::int16_t>(fits ? Max(score, kLowestScore) : kLowestScore);
  }

  // The elements are raised by kMaxProjectedElement, since one side of a product must be unsigned.
  Uint16x16 element_pairs[kElementPairsPerProjection][kSimdVectorsPerQueryBatch]{};
  Int16x16 min_passing_scores[kSimdVectorsPerQueryBatch]{};
  std::array<Int16Descriptor, kQueriesPerCpuBatch> wide_queries;

 private:
  // The vectors take turns by halves, so that packing them together puts the queries in order.
  static constexpr std::size_t kHalf = kQueriesPerSimdVector / 2;
  static std::size_t VectorOf(std::size_t q) { return q / kHalf % 2; }
  static std::size_t LaneOf(std::size_t q) { return q / kQueriesPerSimdVector * kHalf + q % kHalf; }

  float max_gain_;
  // These hold |a|^2 and |q|^2 + T for each query.
  std::array<std::int32_t, kQueriesPerCpuBatch> projected_squared_norms_{};
  std::array<std::int32_t, kQueriesPerCpuBatch> query_plus_max_target_squared_norms_{};
};

// Writes a mask for each target, with a bit set for each query whose bound its score misses.
[[TIEPOINT_TARGET_AVX2]] void PrefilterTargets(const PrefilterQueryBatch& panel,
                                               const PrefilterTargetGroup& group,
                                               std::uint32_t* failed_queries) {
  Uint16x16 sums[kTargetsPerPrefilterGroup][kSimdVectorsPerQueryBatch];
#pragma GCC unroll 8
  for (std::size_t t = 0; t < kTargetsPerPrefilterGroup; ++t)
    sums[t][0] = sums[t][1] =
        Uint16x16(_mm256_set1_epi32(static_cast<int>(group.initial_scores[t])));
#pragma GCC unroll 2
  for (std::size_t step = 0; step < kElementPairsPerProjection; ++step) {
    const auto first = __m256i(panel.element_pairs[step][0]);
    const auto second = __m256i(panel.element_pairs[step][1]);
#pragma GCC unroll 8
    for (std::size_t t = 0; t < kTargetsPerPrefilterGroup; ++t) {
      const __m256i pair = _mm256_set1_epi32(static_cast<int>(group.element_pairs[step][t]));
      sums[t][0] += Uint16x16(_mm256_maddubs_epi16(first, pair));
      sums[t][1] += Uint16x16(_mm256_maddubs_epi16(second, pair));
      // This stops the compiler from regrouping the additions, which would spill registers.
      asm("" : "+x"(sums[t][0]), "+x"(sums[t][1]));
    }
  }
#pragma GCC unroll 8
  for (std::size_t t = 0; t < kTargetsPerPrefilterGroup; ++t) {
    failed_queries[t] = _mm256_movemask_epi8(
        _mm256_packs_epi16(__m256i(panel.min_passing_scores[0] > Int16x16(sums[t][0])),
                           __m256i(panel.min_passing_scores[1] > Int16x16(sums[t][1]))));
  }
}

// Returns a mask with a bit set for each of kTargetsPerMask targets that some query has not failed.
[[TIEPOINT_TARGET_AVX2]] std::uint64_t TargetsThatPassed(const std::uint32_t* failed_queries) {
  constexpr std::size_t kTargetsPerVector = 8;
  std::uint64_t failed = 0;
  for (std::size_t t = 0; t < kTargetsPerMask; t += kTargetsPerVector) {
    const __m256i masks = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(failed_queries + t));
    const __m256i all_failed = _mm256_cmpeq_epi32(masks, _mm256_set1_epi32(-1));
    failed |= static_cast<std::uint64_t>(_mm256_movemask_ps(_mm256_castsi256_ps(all_failed))) << t;
  }
  return ~failed;
}

class PrefilteredNeighbourSearch final : public CpuScreeningSearch {
 public:
  explicit PrefilteredNeighbourSearch(std::span<const Descriptor> targets)
      : targets_(targets),
        projection_(targets, InstructionSet::kAvx2),
        target_groups_(DivideRoundingUp(targets.size(), kTargetsPerPrefilterGroup)) {
    CompiledForAvx2([&] {
      for (const Descriptor& target : targets)
        max_target_squared_norm_ = std::max(max_target_squared_norm_, SquaredLength(target));
      for (std::size_t t = 0; t < targets.size(); ++t) StoreProjectionOfTarget(t);
    });
  }

  void Find(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
            TwoNearestTargets* found) const override {
    ScanAllTargets(queries, query_indices, found,
                   [&](std::size_t q) { return found[q].runner_up_dot + 1; });
  }

  void Screen(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
              const MinAcceptedDots& min_accepted_dots, TwoNearestTargets* found) const override {
    ScanAllTargets(queries, query_indices, found, [&](std::size_t q) {
      return min_accepted_dots.WithRunnerUp(found[q].best_dot);
    });
  }

  void FindRivals(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                  const std::int32_t* min_dots, TwoNearestTargets* found) const override {
    ScanAllTargets(queries, query_indices, found,
                   [&](std::size_t q) { return Max(min_dots[q], found[q].runner_up_dot + 1); });
  }

 private:
  TIEPOINT_INLINE void StoreProjectionOfTarget(std::size_t t) {
    const ProjectedDescriptor projected = projection_.Project(targets_[t]);
    const auto shortfall =
        static_cast<int>(projection_.max_gain() * projection_.max_gain() *
                         (max_target_squared_norm_ - SquaredLength(targets_[t])));
    PrefilterTargetGroup& group = target_groups_[t / kTargetsPerPrefilterGroup];
    const std::size_t slot = t % kTargetsPerPrefilterGroup;
    // The last term undoes the raising of the queries' elements.
    group.initial_scores[slot] =
        Twice(-(SquaredLength(projected) + shortfall) / 2 -
              kMaxProjectedElement * std::accumulate(projected.begin(), projected.end(), 0));
    for (int step = 0; step < kElementPairsPerProjection; ++step)
      group.element_pairs[step][slot] = Twice(ElementPairAt(projected, step, 0));
  }

  // Adds to `found[q]` at least every target whose product reaches `min_dot(q)`, which may rise as
  // targets are added.
  template <class MinDot>
  void ScanAllTargets(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
                      TwoNearestTargets* found, const MinDot& min_dot) const {
    CompiledForAvx2([&] {
      PrefilterQueryBatch panel(queries, query_indices, projection_, max_target_squared_norm_);
      const std::uint32_t all_queries = ~0U >> (kQueriesPerCpuBatch - query_indices.size());
      std::array<std::uint32_t, kMaxGroupsPerRound * kTargetsPerPrefilterGroup> failed_queries{};
      std::uint32_t changed_queries = all_queries;
      for (std::size_t first = 0; first < targets_.size();) {
        ForEachSetBit(std::exchange(changed_queries, 0),
                      [&](int q) { panel.SetMinDot(q, min_dot(q)); });
        // The first rounds are short, because the bounds tighten fastest then.
        const std::size_t first_group = first / kTargetsPerPrefilterGroup;
        const std::size_t groups = std::min(
            {first_group / 2 + 1, kMaxGroupsPerRound, target_groups_.size() - first_group});
        for (std::size_t g = 0; g < groups; ++g) {
          PrefilterTargets(panel, target_groups_[first_group + g],
                           &failed_queries[g * kTargetsPerPrefilterGroup]);
        }
        const std::size_t count =
            std::min(groups * kTargetsPerPrefilterGroup, targets_.size() - first);
        for (std::size_t at = 0; at < count; at += kTargetsPerMask) {
          const std::uint64_t in_round =
              ~0ULL >> (kTargetsPerMask - Min(count - at, kTargetsPerMask));
          ForEachSetBit(TargetsThatPassed(&failed_queries[at]) & in_round, [&](int bit) {
            const std::size_t target = first + at + bit;
            const std::uint32_t passed = ~failed_queries[at + bit] & all_queries;
            changed_queries |= passed;
            ForEachSetBit(passed, [&](int q) {
              found[q].Add(panel.wide_queries[q].Dot(targets_[target]), target);
            });
          });
        }
        first += count;
      }
    });
  }

  std::span<const Descriptor> targets_;
  DescriptorProjection projection_;
  std::vector<PrefilterTargetGroup> target_groups_;
  // This is T, the highest squared length of a target.
  std::int32_t max_target_squared_norm_ = 0;
};

}  // namespace

std::unique_ptr<CpuScreeningSearch> MakePrefilteredNeighbourSearch(const FeatureSpans& targets) {
  return std::make_unique<PrefilteredNeighbourSearch>(targets.descriptors);
}

}  // namespace tiepoint

#endif
