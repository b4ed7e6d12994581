#pragma once

// The CPU matcher's three ways to find a query's two nearest targets. All are exact.

#include <cstdint>
#include <memory>
#include <span>

#include "matching/two_pass.h"

namespace tiepoint {

constexpr int kPanelQueries = 32;

struct CpuFeatures {
  std::span<const Descriptor> descriptors;
  std::span<const Point> points;
};

// With one side widened beforehand, the compiler multiplies and adds pairs in one instruction.
class WideDescriptor {
 public:
  WideDescriptor() = default;
  TIEPOINT_INLINE explicit WideDescriptor(const Descriptor& descriptor) {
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

// Holds the targets in the layout that it needs. Several threads may share one.
class CpuSearch {
 public:
  virtual ~CpuSearch() = default;

  // For up to kPanelQueries of `queries`. `found` starts at zero.
  virtual void Find(const CpuFeatures& queries, std::span<const std::uint32_t> chosen,
                    Neighbours* found) const = 0;
};

// Works out every product.
std::unique_ptr<CpuSearch> MakeTileSearch(const CpuFeatures& targets, Embedding embedding,
                                          InstructionSet set);

// For AVX2, which multiplies bytes exactly only if they have seven bits.
std::unique_ptr<CpuSearch> MakeScreenedSearch(const CpuFeatures& targets);

// Works out only the products that the guide allows. `forward` if the targets are its second image.
std::unique_ptr<CpuSearch> MakeGuidedSearch(const CpuFeatures& targets, const Guide& guide,
                                            bool forward, InstructionSet set);

}  // namespace tiepoint
