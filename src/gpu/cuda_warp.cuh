#pragma once

namespace tiepoint::gpu {

constexpr int kWarpSize = 32;
constexpr unsigned kAllLanes = 0xFFFFFFFF;

__device__ __forceinline__ int Lane() { return threadIdx.x % kWarpSize; }
__device__ __forceinline__ int Warp() { return threadIdx.x / kWarpSize; }

// Every lane gets the same bits.
template <class T>
__device__ __forceinline__ T WarpSum(T value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(kAllLanes, value, distance);
  }
  return value;
}

__device__ __forceinline__ int WarpMax(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(kAllLanes, value);
#else
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(kAllLanes, value, distance));
  }
  return value;
#endif
}

// The sum of `value` over the threads before this one. All threads of the block call it, once.
__device__ __forceinline__ int BlockExclusiveSum(int value) {
  __shared__ int warp_sums[kWarpSize];
  int inclusive = value;
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int earlier = __shfl_up_sync(kAllLanes, inclusive, distance);
    if (Lane() >= distance) inclusive += earlier;
  }
  if (Lane() == kWarpSize - 1) warp_sums[Warp()] = inclusive;
  __syncthreads();
  return WarpSum(Lane() < Warp() ? warp_sums[Lane()] : 0) + inclusive - value;
}

}  // namespace tiepoint::gpu
