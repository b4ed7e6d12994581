// Screens all targets with halved elements, whose products and sums fit 16 bits and so go twice as
// fast, and works out the true product of the few that could beat the runner-up so far.
//
// Let a and b be the query q and a target t with each element halved, rounding down. Each element
// of q - t is within 1 of that of 2 (a - b), so |a - b| <= (|q - t| + sqrt(128)) / 2. And a product
// above r means that |q - t|^2 < |q|^2 + T - 2 r, where T is the largest |t|^2. Together they give
// a least value for the target's screen, a.b + (H - |b|^2) / 2 = (|a|^2 + H - |a - b|^2) / 2. With
// |a|^2 and |b|^2 at most H, it lies between 0 and H.

#ifdef __x86_64__

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "matching/cpu_search.h"

namespace tiepoint {
namespace {

constexpr int kLongest = 0xFFFF;  // H. A descriptor of the standard length is just within it.
constexpr int kSteps = kDescriptorSize / 2;
constexpr int kVectorQueries = 16;
constexpr int kVectors = kPanelQueries / kVectorQueries;
constexpr std::size_t kGroupTargets = 5;  // Their sums fill the registers.

using Shorts [[gnu::vector_size(32)]] = std::uint16_t;

Descriptor Halved(Descriptor descriptor) {
  for (std::uint8_t& element : descriptor) element /= 2;
  return descriptor;
}

std::int32_t Square(const Descriptor& descriptor) {
  return WideDescriptor(descriptor).Dot(descriptor);
}

std::uint16_t PairAt(const Descriptor& descriptor, std::size_t step) {
  return descriptor[2 * step] | descriptor[2 * step + 1] << 8;
}

// Each value is there twice, since only 32 bits can be spread over a vector as they are loaded.
struct TargetGroup {
  std::array<std::uint32_t, kGroupTargets> starts;
  std::array<std::array<std::uint32_t, kGroupTargets>, kSteps> pairs;
};

class Panel {
 public:
  Panel(const CpuFeatures& queries, std::span<const std::uint32_t> chosen, int longest_target) {
    for (Shorts& vector : least) vector = Shorts{} + kLongest;
    for (std::size_t q = 0; q < chosen.size(); ++q) {
      const Descriptor& query = queries.descriptors[chosen[q]];
      const Descriptor half = Halved(query);
      for (int step = 0; step < kSteps; ++step) {
        pairs[step][q / kVectorQueries][q % kVectorQueries] = PairAt(half, step);
      }
      whole[q] = WideDescriptor(query);
      half_squares_[q] = Square(half);
      reach_[q] = Square(query) + longest_target;
      Raise(q, 0);
    }
  }

  TIEPOINT_INLINE void Raise(std::size_t q, std::int32_t runner_up) {
    constexpr float kRounding = 11.32f;
    const float distance = (std::sqrt(Max(0.0f, reach_[q] - 2.0f * runner_up)) + kRounding) / 2;
    // Less 2 for the rounding of the targets' starts and of these floats.
    const float screen = (half_squares_[q] + kLongest - distance * distance) / 2 - 2;
    least[q / kVectorQueries][q % kVectorQueries] =
        half_squares_[q] > kLongest ? 0 : static_cast<std::uint16_t>(Max(screen, 0.0f));
  }

  Shorts pairs[kSteps][kVectors]{};
  Shorts least[kVectors];
  std::array<WideDescriptor, kPanelQueries> whole;

 private:
  std::array<std::int32_t, kPanelQueries> half_squares_{};
  std::array<std::int32_t, kPanelQueries> reach_{};
};

// For each target, a bit for each query whose screen it passes.
[[TIEPOINT_TARGET_AVX2]] std::array<std::uint32_t, kGroupTargets> Screen(const Panel& panel,
                                                                         const TargetGroup& group) {
  Shorts sums[kGroupTargets][kVectors];
#pragma GCC unroll 8
  for (std::size_t t = 0; t < kGroupTargets; ++t) {
    sums[t][0] = sums[t][1] = Shorts(_mm256_set1_epi32(static_cast<int>(group.starts[t])));
  }
  constexpr std::size_t kUnrolled = 4;
  for (std::size_t first = 0; first < kSteps; first += kUnrolled) {
#pragma GCC unroll 20
    for (std::size_t i = 0; i < kUnrolled * kGroupTargets; ++i) {
      const std::size_t step = first + i / kGroupTargets;
      const std::size_t t = i % kGroupTargets;
      const __m256i pair = _mm256_set1_epi32(static_cast<int>(group.pairs[step][t]));
      sums[t][0] += Shorts(_mm256_maddubs_epi16(pair, __m256i(panel.pairs[step][0])));
      sums[t][1] += Shorts(_mm256_maddubs_epi16(pair, __m256i(panel.pairs[step][1])));
      asm("" : "+x"(sums[t][0]), "+x"(sums[t][1]));  // Or the adds are regrouped, and spill.
    }
  }
  std::array<std::uint32_t, kGroupTargets> passed;
#pragma GCC unroll 8
  for (std::size_t t = 0; t < kGroupTargets; ++t) {
    const __m256i bytes = _mm256_packs_epi16(__m256i(sums[t][0] >= panel.least[0]),
                                             __m256i(sums[t][1] >= panel.least[1]));
    passed[t] = _mm256_movemask_epi8(_mm256_permute4x64_epi64(bytes, 0b11'01'10'00));
  }
  return passed;
}

class ScreenedSearch final : public CpuSearch {
 public:
  explicit ScreenedSearch(std::span<const Descriptor> targets) : targets_(targets) {
    constexpr std::uint32_t kTwice = 0x10001;
    groups_.resize(DivideRoundingUp(targets.size(), kGroupTargets));
    for (std::uint32_t t = 0; t < targets.size(); ++t) {
      const Descriptor half = Halved(targets[t]);
      const int square = Square(half);
      if (square > kLongest) {
        too_long_.push_back(t);
        continue;
      }
      const std::size_t slot = screened_.size();
      screened_.push_back(t);
      longest_ = std::max(longest_, Square(targets[t]));
      TargetGroup& group = groups_[slot / kGroupTargets];
      group.starts[slot % kGroupTargets] = (kLongest - square) / 2 * kTwice;
      for (int step = 0; step < kSteps; ++step) {
        group.pairs[step][slot % kGroupTargets] = PairAt(half, step) * kTwice;
      }
    }
  }

  void Find(const CpuFeatures& queries, std::span<const std::uint32_t> chosen,
            Neighbours* found) const override {
    CompiledForAvx2([&] {
      Panel panel(queries, chosen, longest_);
      const std::uint32_t all = ~0U >> (kPanelQueries - chosen.size());
      const auto score = [&](std::uint32_t target, std::uint32_t for_queries) {
        for (; for_queries != 0; for_queries &= for_queries - 1) {
          const int q = std::countr_zero(for_queries);
          found[q].Add(panel.whole[q].Dot(targets_[target]), target);
          panel.Raise(q, found[q].runner_up);
        }
      };
      for (const std::uint32_t target : too_long_) score(target, all);
      for (std::size_t slot = 0; slot < screened_.size(); slot += kGroupTargets) {
        const auto passed = Screen(panel, groups_[slot / kGroupTargets]);
        for (std::size_t t = 0; t < std::min(kGroupTargets, screened_.size() - slot); ++t) {
          score(screened_[slot + t], passed[t] & all);
        }
      }
    });
  }

 private:
  std::span<const Descriptor> targets_;
  std::vector<std::uint32_t> screened_;
  std::vector<std::uint32_t> too_long_;
  std::vector<TargetGroup> groups_;  // Of those screened.
  std::int32_t longest_ = 0;         // T.
};

}  // namespace

std::unique_ptr<CpuSearch> MakeScreenedSearch(const CpuFeatures& targets) {
  return std::make_unique<ScreenedSearch>(targets.descriptors);
}

}  // namespace tiepoint

#endif
