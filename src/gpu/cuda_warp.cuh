#pragma once

// Reductions and prefix sums among the threads of a warp or of a one-dimensional block.

namespace tiepoint::gpu {

constexpr int kWarpSize = 32;
// The mask that names all 32 threads of a warp in a shuffle.
constexpr unsigned kFullWarpMask = 0xFFFFFFFF;

// Returns the calling thread's index in its warp.
__device__ __forceinline__ int LaneIndex() { return threadIdx.x % kWarpSize; }
// Returns the index of the calling thread's warp in its block.
__device__ __forceinline__ int WarpIndex() { return threadIdx.x / kWarpSize; }

// Returns the sum of `value` over the warp. Every lane must call it, and gets the same bits.
template <class T>
__device__ __forceinline__ T WarpSum(T value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kFullWarpMask, value, distance);
  }
  return value;
}

// Returns the maximum of `value` over the warp. Every lane must call it.
__device__ __forceinline__ int WarpMax(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kFullWarpMask, value);
#else
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(kFullWarpMask, value, distance));
  }
  return value;
#endif
}

// Returns the union of `bits` over the warp. Every lane must call it.
__device__ __forceinline__ unsigned WarpOr(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(kFullWarpMask, bits);
#else
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    bits |= __shfl_xor_sync(kFullWarpMask, bits, distance);
  }
  return bits;
#endif
}

// Returns the sum of `value` over the block's threads before this one. Every thread of the block
// must call it, and only once in a kernel, because its shared memory is not reset.
__device__ __forceinline__ int BlockExclusiveSum(int value) {
  __shared__ int warp_sums[kWarpSize];
  int inclusive = value;
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int earlier = __shfl_up_sync(kFullWarpMask, inclusive, distance);
    if (LaneIndex() >= distance) inclusive += earlier;
  }
  if (LaneIndex() == kWarpSize - 1) warp_sums[WarpIndex()] = inclusive;
  __syncthreads();
  return WarpSum(LaneIndex() < WarpIndex() ? warp_sums[LaneIndex()] : 0) + inclusive - value;
}

}  // namespace tiepoint::gpu
