// A query's band holds few of the targets (see guide_band.h). So the targets are sorted by the
// angle of their epipolar plane and cut into buckets, and a query tests only the targets of the
// buckets that its band reaches.

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <utility>
#include <vector>

#include "matching/cpu_search.h"
#include "matching/guide_band.h"
#include "matching/set_bits.h"

namespace tiepoint {
namespace {

// A bucket has this many targets, and a group this many buckets, so that each has a bit in a mask.
constexpr std::uint32_t kBitsPerMask = 32;

template <class T>
using ArrayPerMaskBit = std::array<T, kBitsPerMask>;

// Returns a mask whose bit i is test(i). The compiler runs the tests in vectors.
template <class Test>
TIEPOINT_INLINE std::uint32_t BitMaskWhere(const Test& test) {
  static constexpr ArrayPerMaskBit<std::uint32_t> kBits = [] {
    ArrayPerMaskBit<std::uint32_t> bits{};
    for (std::uint32_t i = 0; i < kBitsPerMask; ++i) bits[i] = 1U << i;
    return bits;
  }();
  std::uint32_t word = 0;
#pragma GCC unroll 1
  for (std::uint32_t i = 0; i < kBitsPerMask; ++i) word |= kBits[i] & -std::uint32_t{test(i)};
  return word;
}

std::uint32_t LowestBits(std::size_t count) {
  return count >= kBitsPerMask ? ~0U : (1U << count) - 1;
}

// Returns the targets' terms with y >= 0. Reversing a vector changes no test of the band.
std::vector<EpipolarBandTerms> BandTermsOfTargets(std::span<const GuidedMatchingKeypoint> points,
                                                  const Guide& guide, MatchDirection direction) {
  std::vector<EpipolarBandTerms> all_terms(points.size());
  std::ranges::transform(points, all_terms.begin(), [&](const GuidedMatchingKeypoint& point) {
    const EpipolarBandTerms terms = BandTermsOfTarget(guide, direction, point);
    return terms.y < 0 ? EpipolarBandTerms{-terms.x, -terms.y, terms.squared_angle_tolerance}
                       : terms;
  });
  return all_terms;
}

// Returns the indices of the terms in the order of their angles. It leaves out those that hold NaN,
// which are in no band.
std::vector<std::uint32_t> OrderByEpipolarAngle(std::span<const EpipolarBandTerms> all_terms) {
  // A key holds a float's bits above an index. Floats that are not negative order as their bits do.
  std::vector<std::uint64_t> keys;
  keys.reserve(all_terms.size());
  for (std::uint32_t i = 0; i < all_terms.size(); ++i) {
    const auto [x, y, squared_angle_tolerance] = all_terms[i];
    if (std::isnan(x) || std::isnan(y) || std::isnan(squared_angle_tolerance)) continue;
    // This rises from 0 to 2 as the angle goes from 0 to a half turn.
    const float pseudo_angle = x == 0 ? 1 : 1 - x / (std::abs(x) + y);
    keys.push_back(std::uint64_t{std::bit_cast<std::uint32_t>(pseudo_angle)} << 32 | i);
  }
  boost::sort::pdqsort_branchless(keys.begin(), keys.end());
  return {keys.begin(), keys.end()};
}

// Up to kBitsPerMask targets with similar angles. Their terms are stored a field at a time, to be
// tested in vectors.
struct EpipolarTargetBucket {
  // Returns a mask with a bit set for each target in the query's band.
  TIEPOINT_INLINE std::uint32_t TargetsInBand(EpipolarBandTerms query) const {
    const auto in_band = [&](std::uint32_t i) {
      return AreInEpipolarBand(query, {x[i], y[i], squared_angle_tolerance[i]});
    };
    return BitMaskWhere(in_band) & used_slot_mask;
  }

  ArrayPerMaskBit<float> x, y, squared_angle_tolerance;
  ArrayPerMaskBit<std::uint32_t> targets;
  std::uint32_t used_slot_mask;
};

// The bounding boxes of the unit vectors of up to kBitsPerMask buckets, which a query tests
// together.
struct BucketBoundingBoxes {
  // Returns a mask with a bit set for each bucket that may have a target in the query's band. The
  // root of a sum of squared tolerances is at most the sum of their roots, so no such bucket is
  // missed.
  TIEPOINT_INLINE std::uint32_t BucketsNearBand(EpipolarBandTerms query) const {
    // This is far more than this test and the band's own can differ by in their rounding.
    constexpr float kRoundingMargin = 1e-5f;
    const float reach = std::sqrt(query.squared_angle_tolerance) + kRoundingMargin;
    const auto is_near = [&](std::uint32_t i) {
      return std::abs(query.x * centre_x[i] + query.y * centre_y[i]) <=
             std::abs(query.x) * half_width[i] + std::abs(query.y) * half_height[i] + reach +
                 max_angle_tolerance[i];
    };
    return BitMaskWhere(is_near) & used_slot_mask;
  }

  ArrayPerMaskBit<float> centre_x, centre_y, half_width, half_height, max_angle_tolerance;
  std::uint32_t used_slot_mask;
};

class GuidedNeighbourSearch final : public CpuNeighbourSearch {
 public:
  GuidedNeighbourSearch(const FeatureSpans& targets, const Guide& guide, MatchDirection direction,
                        InstructionSet instructions)
      : targets_(targets), guide_(guide), direction_(direction), instructions_(instructions) {
    const std::vector<EpipolarBandTerms> terms =
        BandTermsOfTargets(targets.points, guide, direction);
    const std::vector<std::uint32_t> order = OrderByEpipolarAngle(terms);
    for (std::size_t at = 0; at < order.size(); at += kBitsPerMask) {
      AddBucket(terms, std::span(order).subspan(
                           at, std::min<std::size_t>(kBitsPerMask, order.size() - at)));
    }
  }

  void Find(const FeatureSpans& queries, std::span<const std::uint32_t> query_indices,
            TwoNearestTargets* found) const override {
    Vectorized(instructions_, [&] {
      for (std::size_t q = 0; q < query_indices.size(); ++q) {
        found[q] = FindNearestForQuery(queries.descriptors[query_indices[q]],
                                       queries.points[query_indices[q]]);
      }
    });
  }

 private:
  void AddBucket(std::span<const EpipolarBandTerms> all_terms,
                 std::span<const std::uint32_t> members) {
    const std::size_t slot = buckets_.size() % kBitsPerMask;
    EpipolarTargetBucket& bucket = buckets_.emplace_back();
    bucket.used_slot_mask = LowestBits(members.size());
    EpipolarBandTerms low = all_terms[members.front()];
    EpipolarBandTerms high = low;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const auto [x, y, squared_angle_tolerance] = all_terms[members[i]];
      bucket.x[i] = x;
      bucket.y[i] = y;
      bucket.squared_angle_tolerance[i] = squared_angle_tolerance;
      bucket.targets[i] = members[i];
      low = {Min(low.x, x), Min(low.y, y),
             Min(low.squared_angle_tolerance, squared_angle_tolerance)};
      high = {Max(high.x, x), Max(high.y, y),
              Max(high.squared_angle_tolerance, squared_angle_tolerance)};
    }
    BucketBoundingBoxes& group = slot == 0 ? bucket_boxes_.emplace_back() : bucket_boxes_.back();
    group.used_slot_mask = LowestBits(slot + 1);
    group.centre_x[slot] = (low.x + high.x) / 2;
    group.centre_y[slot] = (low.y + high.y) / 2;
    group.half_width[slot] = (high.x - low.x) / 2;
    group.half_height[slot] = (high.y - low.y) / 2;
    group.max_angle_tolerance[slot] = std::sqrt(high.squared_angle_tolerance);
  }

  TIEPOINT_INLINE TwoNearestTargets FindNearestForQuery(const Descriptor& descriptor,
                                                        const GuidedMatchingKeypoint& point) const {
    const EpipolarBandTerms terms = BandTermsOfQuery(guide_, direction_, point);
    const Int16Descriptor wide(descriptor);
    TwoNearestTargets found;
    // Allowed targets are listed before they are scored, so that their descriptors can be
    // prefetched.
    std::array<std::uint32_t, std::size_t{4} * kBitsPerMask> listed;
    std::size_t count = 0;
    const auto list = [&](std::uint32_t target) {
      if (!AgreeWithHomography(guide_, direction_, point, targets_.points[target])) return;
      listed[count++] = target;
      for (const int byte : {0, 64, 127}) __builtin_prefetch(&targets_.descriptors[target][byte]);
    };
    const auto score_listed = [&] {
      for (const std::uint32_t target : std::span(listed).first(std::exchange(count, 0))) {
        found.Add(wide.Dot(targets_.descriptors[target]), target);
      }
    };
    for (std::size_t g = 0; g < bucket_boxes_.size(); ++g) {
      ForEachSetBit(bucket_boxes_[g].BucketsNearBand(terms), [&](int slot) {
        const EpipolarTargetBucket& bucket = buckets_[g * kBitsPerMask + slot];
        if (count + kBitsPerMask > listed.size()) score_listed();
        ForEachSetBit(bucket.TargetsInBand(terms), [&](int i) { list(bucket.targets[i]); });
      });
    }
    score_listed();
    return found;
  }

  FeatureSpans targets_;
  Guide guide_;
  MatchDirection direction_;
  InstructionSet instructions_;
  std::vector<EpipolarTargetBucket> buckets_;
  std::vector<BucketBoundingBoxes> bucket_boxes_;
};

}  // namespace

std::unique_ptr<CpuNeighbourSearch> MakeGuidedNeighbourSearch(const FeatureSpans& targets,
                                                              const Guide& guide,
                                                              MatchDirection direction,
                                                              InstructionSet instructions) {
  return std::make_unique<GuidedNeighbourSearch>(targets, guide, direction, instructions);
}

}  // namespace tiepoint
