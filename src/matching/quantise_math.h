#pragma once

// Quantises a float descriptor to 128 signed bytes whose sum is zero, as embedding.h needs them.
//
// 1. The values get pseudo-random signs and go through the Walsh-Hadamard transform (Ailon and
//    Chazelle, "Approximate nearest neighbors and the fast Johnson-Lindenstrauss transform", 2006).
//    That keeps all angles, and spreads any descriptor evenly, so that one step size suits every
//    source. The transform's first input is its outputs' mean, and is left at zero. So there is
//    room for 127 values, and a 128th is dropped.
// 2. The result is scaled, and rounded to the nearest integers with a zero sum (Conway and Sloane,
//    "Fast quantizing and decoding algorithms for lattice quantizers and codes", 1982, for A_n).
// 3. The matcher takes a dot product for a cosine, so an error in the length counts fully against a
//    near neighbour. Step 2 is therefore repeated with corrected scales, and the best length wins.
//
// The CPU and CUDA compile this without contraction, and so give the same bytes.

#include <cmath>
#include <cstdint>

#include "base/inline.h"
#include "matching/embedding.h"

namespace tiepoint {

constexpr int kMaxQuantisedValue = 127;
// A descriptor that cannot be quantised gets this as its first element, which no other has.
constexpr std::int8_t kMarkOfNonFiniteDescriptor = -128;

// Does step 1 in place. Element 0 must be zero.
TIEPOINT_INLINE void MixDescriptorValues(double (&values)[kDescriptorSize]) {
  // These are the first bits of the fraction of pi. Stored descriptors depend on them.
  constexpr std::uint64_t kSignBits[] = {0x243F6A8885A308D3, 0x13198A2E03707344};
  for (int i = 0; i < kDescriptorSize; ++i) {
    if ((kSignBits[i / 64] >> i % 64 & 1) != 0) values[i] = -values[i];
  }
  for (int half = 1; half < kDescriptorSize; half *= 2) {
    for (int block = 0; block < kDescriptorSize; block += 2 * half) {
      for (int i = block; i < block + half; ++i) {
        const double difference = values[i] - values[i + half];
        values[i] += values[i + half];
        values[i + half] = difference;
      }
    }
  }
}

// Does step 2, and returns the squared length of the result.
TIEPOINT_INLINE int RoundToZeroSum(const double (&values)[kDescriptorSize], double scale,
                                   int (&rounded)[kDescriptorSize]) {
  int sum = 0;
  for (int i = 0; i < kDescriptorSize; ++i) {
    const double value = Clamp<double>(scale * values[i], -kMaxQuantisedValue, kMaxQuantisedValue);
    rounded[i] = static_cast<int>(value + (value < 0 ? -0.5 : 0.5));
    sum += rounded[i];
  }
  // Each step of the excess goes to the element that it moves least far from its true value.
  while (sum != 0) {
    const int step = sum > 0 ? -1 : 1;
    int cheapest = 0;
    double least_error = INFINITY;
    for (int i = 0; i < kDescriptorSize; ++i) {
      const double error = step * (rounded[i] - scale * values[i]);
      if (error >= least_error || step * rounded[i] == kMaxQuantisedValue) continue;
      cheapest = i;
      least_error = error;
    }
    rounded[cheapest] += step;
    sum += step;
  }
  int squares = 0;
  for (const int value : rounded) squares += value * value;
  return squares;
}

// Writes the first kLearnedSize elements of the quantised descriptor. One of zeros stays so, and
// matches nothing.
TIEPOINT_INLINE void QuantiseDescriptor(const float* descriptor, int width, std::int8_t* out) {
  constexpr int kScaleTrials = 6;
  constexpr double kWantedSquares = kIdenticalDescriptorsDot / 2.0;
  double values[kDescriptorSize] = {};
  double squares = 0;
  for (int i = 0; i < Min(width, kLearnedSize); ++i) {
    values[i + 1] = descriptor[i];
    squares += values[i + 1] * values[i + 1];
  }
  for (int i = 0; i < kLearnedSize; ++i) out[i] = 0;
  if (!std::isfinite(squares + descriptor[width - 1])) out[0] = kMarkOfNonFiniteDescriptor;
  if (out[0] != 0 || squares == 0) return;
  MixDescriptorValues(values);
  double scale = std::sqrt(kWantedSquares / (kDescriptorSize * squares));
  double least_error = INFINITY;
  for (int trial = 0; trial < kScaleTrials; ++trial) {
    int rounded[kDescriptorSize];
    const int rounded_squares = RoundToZeroSum(values, scale, rounded);
    scale *= std::sqrt(kWantedSquares / rounded_squares);
    const double error = std::fabs(rounded_squares - kWantedSquares);
    if (error >= least_error) continue;
    least_error = error;
    for (int i = 0; i < kLearnedSize; ++i) out[i] = static_cast<std::int8_t>(rounded[i]);
  }
}

}  // namespace tiepoint
