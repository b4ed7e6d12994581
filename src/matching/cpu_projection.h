#pragma once

// Projects descriptors onto the few directions in which a set of them varies most. A projection
// brings no two descriptors further apart, so those that it leaves far apart are far apart in full.

#include <array>
#include <cstdint>
#include <span>

#include "base/cpu.h"
#include "matching/embedding.h"

namespace tiepoint {

// This many components hold about three quarters of the variance of SIFT's descriptors. More would
// slow the prefilter by as much as they spare the true products.
constexpr int kProjectedSize = 28;
// The limit on a projected element's magnitude. With it added to one side to make that unsigned,
// the sum of two products still fits 16 bits.
constexpr int kMaxProjectedElement = 90;

using ProjectedDescriptor = std::array<std::int8_t, kProjectedSize>;

// A projection onto the principal components of a set of descriptors. The set decides only how
// tight the bound is: that holds for any two descriptors.
class DescriptorProjection {
 public:
  // Finds the components from a sample of `descriptors`, which must not be empty.
  DescriptorProjection(std::span<const Descriptor> descriptors, InstructionSet instructions);

  TIEPOINT_INLINE ProjectedDescriptor Project(const Descriptor& descriptor) const {
    alignas(32) std::array<std::int16_t, kDescriptorSize> centred;
    for (int i = 0; i < kDescriptorSize; ++i)
      centred[i] = static_cast<std::int16_t>(descriptor[i] - mean_[i]);
    std::array<std::int32_t, kProjectedSize> sums{};
    for (int k = 0; k < kProjectedSize; ++k) {
      for (int i = 0; i < kDescriptorSize; ++i) sums[k] += axes_[k][i] * centred[i];
    }
    ProjectedDescriptor projected;
    for (int k = 0; k < kProjectedSize; ++k) {
      projected[k] = static_cast<std::int8_t>(Clamp((sums[k] + kAxisUnit / 2) >> kAxisFractionBits,
                                                    -kMaxProjectedElement, kMaxProjectedElement));
    }
    return projected;
  }

  // Returns a factor g for which the projections of two descriptors at a distance d are at most
  // g d + e apart. The term e = sqrt(kProjectedSize) is for the rounding of their elements.
  float max_gain() const { return max_gain_; }

 private:
  // The axes are fixed-point numbers with this many bits after the point.
  static constexpr int kAxisFractionBits = 15;
  static constexpr int kAxisUnit = 1 << kAxisFractionBits;

  alignas(32) std::array<std::array<std::int16_t, kDescriptorSize>, kProjectedSize> axes_{};
  Descriptor mean_{};
  float max_gain_ = 0;
};

}  // namespace tiepoint
