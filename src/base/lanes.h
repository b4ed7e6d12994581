#pragma once

#include <cmath>

#include "base/inline.h"

namespace tiepoint {

// Lanes is a SIMD vector of eight floats. The compiler maps it onto the registers of the enclosing
// function's instruction set; see Vectorized(). A pointer to it may alias an unaligned float array.
constexpr int kFloatsPerSimdVector = 8;
using Lanes
    [[gnu::vector_size(kFloatsPerSimdVector * sizeof(float)), gnu::aligned(4), gnu::may_alias]] =
        float;

// Clang assumes that a bare reference to Lanes has a vector's full alignment, which it may lack. So
// a function that takes one must be inlined, and a lambda must have this after its parameters.
#define TIEPOINT_INLINED __attribute__((always_inline))

// Adds the eight floats in a fixed order, so that every instruction set gives the same bits.
TIEPOINT_INLINE float Sum(const Lanes& v) {
  return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

TIEPOINT_INLINE Lanes Sqrt(const Lanes& v) {
  float values[kFloatsPerSimdVector];
  *reinterpret_cast<Lanes*>(values) = v;
#pragma omp simd
  for (int i = 0; i < kFloatsPerSimdVector; ++i) values[i] = std::sqrt(values[i]);
  return *reinterpret_cast<const Lanes*>(values);
}

}  // namespace tiepoint
