// The principal components come from a few steps of subspace iteration on the covariance of a
// sample. They need not be accurate, nor exactly orthogonal, because the bound is worked out from
// the rounded axes themselves: the square of the largest gain is the largest eigenvalue of their
// Gram matrix, and by Gershgorin's theorem that is at most the largest sum of magnitudes in one of
// its rows.

#include "matching/cpu_projection.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "base/lanes.h"

namespace tiepoint {
namespace {

// More descriptors or more steps than these rule out hardly any more targets.
constexpr std::size_t kDescriptorsSampled = 512;
constexpr int kSubspaceIterations = 2;
// The axes have this length, at which few projected elements reach their limit.
constexpr float kAxisLength = 0.5f;

using FloatRow = std::array<float, kDescriptorSize>;
using Axes = std::array<FloatRow, kProjectedSize>;

TIEPOINT_INLINE float DotOfRows(const FloatRow& a, const FloatRow& b) {
  Lanes sums{};
  for (int i = 0; i < kDescriptorSize; i += kFloatsPerSimdVector)
    sums += *reinterpret_cast<const Lanes*>(&a[i]) * *reinterpret_cast<const Lanes*>(&b[i]);
  return Sum(sums);
}

TIEPOINT_INLINE void AddMultiple(FloatRow& sum, float factor, const FloatRow& row) {
  for (int i = 0; i < kDescriptorSize; ++i) sum[i] += factor * row[i];
}

// Returns the covariance of evenly spread descriptors, times their number, and sets their mean.
TIEPOINT_INLINE std::vector<FloatRow> ScatterOfSample(std::span<const Descriptor> descriptors,
                                                      Descriptor& mean) {
  const std::size_t count = std::min(descriptors.size(), kDescriptorsSampled);
  const auto sampled = [&](std::size_t n) -> const Descriptor& {
    return descriptors[n * descriptors.size() / count];
  };
  std::array<std::uint32_t, kDescriptorSize> sums{};
  for (std::size_t n = 0; n < count; ++n) {
    const Descriptor& descriptor = sampled(n);
    for (int i = 0; i < kDescriptorSize; ++i) sums[i] += descriptor[i];
  }
  for (int i = 0; i < kDescriptorSize; ++i) mean[i] = sums[i] / count;

  std::vector<std::array<std::int16_t, kDescriptorsSampled>> by_element(kDescriptorSize);
  for (std::size_t n = 0; n < count; ++n) {
    const Descriptor& descriptor = sampled(n);
    for (int i = 0; i < kDescriptorSize; ++i)
      by_element[i][n] = static_cast<std::int16_t>(descriptor[i] - mean[i]);
  }
  std::vector<FloatRow> scatter(kDescriptorSize);
  for (int i = 0; i < kDescriptorSize; ++i) {
    for (int j = 0; j <= i; ++j) {
      std::int32_t sum = 0;
      for (std::size_t n = 0; n < kDescriptorsSampled; ++n)
        sum += by_element[i][n] * by_element[j][n];
      scatter[i][j] = scatter[j][i] = sum;
    }
  }
  return scatter;
}

// Makes the axes orthonormal by the Gram-Schmidt process. An axis that those before it all but
// span, as in a set of few distinct descriptors, becomes zero.
TIEPOINT_INLINE void Orthonormalise(Axes& axes) {
  constexpr float kMinSquaredLengthShareLeft = 1e-8f;
  std::array<float, kProjectedSize> squared_lengths;
  for (int k = 0; k < kProjectedSize; ++k) squared_lengths[k] = DotOfRows(axes[k], axes[k]);
  for (int k = 0; k < kProjectedSize; ++k) {
    const float left = DotOfRows(axes[k], axes[k]);
    const float scale =
        left > kMinSquaredLengthShareLeft * squared_lengths[k] ? 1 / std::sqrt(left) : 0;
    for (float& element : axes[k]) element *= scale;
    for (int later = k + 1; later < kProjectedSize; ++later)
      AddMultiple(axes[later], -DotOfRows(axes[later], axes[k]), axes[k]);
  }
}

TIEPOINT_INLINE Axes PrincipalAxes(std::span<const FloatRow> scatter) {
  // The iteration starts from rows of the matrix. A step of 5 goes round all the bins of SIFT's
  // cells.
  constexpr int kStepBetweenFirstRows = 5;
  Axes axes;
  for (int k = 0; k < kProjectedSize; ++k)
    axes[k] = scatter[k * kStepBetweenFirstRows % kDescriptorSize];
  Orthonormalise(axes);
  for (int step = 0; step < kSubspaceIterations; ++step) {
    for (FloatRow& axis : axes) {
      FloatRow product{};
      for (int i = 0; i < kDescriptorSize; ++i) AddMultiple(product, axis[i], scatter[i]);
      axis = product;
    }
    Orthonormalise(axes);
  }
  return axes;
}

}  // namespace

DescriptorProjection::DescriptorProjection(std::span<const Descriptor> descriptors,
                                           InstructionSet instructions) {
  Vectorized(instructions, [&] {
    const Axes axes = PrincipalAxes(ScatterOfSample(descriptors, mean_));
    for (int k = 0; k < kProjectedSize; ++k) {
      for (int i = 0; i < kDescriptorSize; ++i)
        axes_[k][i] = static_cast<std::int16_t>(axes[k][i] * (kAxisLength * kAxisUnit));
    }
    std::int64_t max_row_sum = 0;
    for (const auto& axis : axes_) {
      std::int64_t row_sum = 0;
      for (const auto& other : axes_) {
        std::int32_t dot = 0;
        for (int i = 0; i < kDescriptorSize; ++i) dot += axis[i] * other[i];
        row_sum += std::abs(dot);
      }
      max_row_sum = std::max(max_row_sum, row_sum);
    }
    // The margin covers the rounding of this float, and of those that are computed from it.
    constexpr float kRoundingMargin = 1.0001f;
    max_gain_ = kRoundingMargin * std::sqrt(static_cast<float>(max_row_sum)) / kAxisUnit;
  });
}

}  // namespace tiepoint
