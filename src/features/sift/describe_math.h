#pragma once

// The last steps of SIFT's description, which C++ and CUDA share but OpenCL C cannot compile.
// vote_math.h has the method and the formulas.

#include <array>
#include <cstdint>

#include "features/sift/vote_math.h"
#include "tiepoint/features.h"

namespace tiepoint::sift {

// Converts an extremum to pixels of the full-size image, whose first pixel has its centre at (0.5,
// 0.5).
TIEPOINT_INLINE Keypoint ToKeypoint(const ScaleSpace& space, const ScaleSpaceExtremum& extremum,
                                    float angle) {
  const float step = SampleSpacingOf(space, extremum.start_sample.octave);
  return {(extremum.x * step + 0.5f) * space.downscale_x,
          (extremum.y * step + 0.5f) * space.downscale_y, extremum.sigma * step * space.downscale_x,
          angle};
}

// Returns one of the descriptor's 128 raw elements. `padded(index)` must return an entry of the
// padded histogram.
template <class Read>
TIEPOINT_INLINE float RawDescriptorElement(int element, const Read& padded) {
  const int cell = PaddedHistogramCellOfElement(element);
  const int bin = element % 8;
  return padded(cell + bin) + (bin == 0 ? padded(cell + 8) : 0);
}

// Turns raw elements into the bytes of a vector of length kSiftDescriptorNorm.
//
// Several GPU threads may each hold kCount of the 128 elements. `total(x)` must return the sum of x
// over all of them.
template <std::size_t kCount, class Total>
TIEPOINT_INLINE void NormalizeDescriptorToBytes(std::array<float, kCount> values,
                                                Normalization normalization, const Total& total,
                                                std::uint8_t* bytes) {
  float squares = 0;
  for (const float value : values) squares += value * value;
  const float ceiling = DescriptorElementCeiling(total(squares));

  float sum = 0;
  for (float& value : values) {
    value = NormalizationTermOf(value, ceiling, normalization == Normalization::kL2);
    sum += value;
  }
  sum = total(sum);
  for (std::size_t i = 0; i < kCount; ++i) bytes[i] = DescriptorByteOf(values[i], sum);
}

}  // namespace tiepoint::sift
