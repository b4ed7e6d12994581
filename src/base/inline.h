#pragma once

// Maths that a CPU loop of any instruction set and a CUDA kernel both compile into themselves.
#ifdef __CUDACC__
#define TIEPOINT_INLINE __host__ __device__ __forceinline__
#else
#define TIEPOINT_INLINE [[gnu::always_inline]] inline
#endif

namespace tiepoint {

template <class T>
TIEPOINT_INLINE constexpr T DivideRoundingUp(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
TIEPOINT_INLINE constexpr T RoundUp(T value, T multiple) {
  return DivideRoundingUp(value, multiple) * multiple;
}

// By value, unlike their std:: namesakes, whose references keep loops from being vectorised.
template <class T>
TIEPOINT_INLINE constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
TIEPOINT_INLINE constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
TIEPOINT_INLINE constexpr T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}

}  // namespace tiepoint
