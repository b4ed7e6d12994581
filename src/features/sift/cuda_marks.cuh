#pragma once

// Finds the LevelExtremumMarks of a tile of the difference of Gaussians that a block holds in its
// registers. A neighbour that no nearby thread holds counts as zero. That never clears a mark,
// since only positive maxima and negative minima are marked.

#include "features/sift/cuda.h"
#include "gpu/cuda_warp.cuh"

namespace tiepoint::sift {

// The bits of floats, compared as signed integers, have the highest positive float as their
// maximum. Compared as unsigned ones they have the lowest negative float. Some GPUs find the
// maximum of three integers in one instruction, which none does for floats.
__device__ __forceinline__ int Max3(int a, int b, int c) { return __vimax3_s32(a, b, c); }
__device__ __forceinline__ unsigned Max3(unsigned a, unsigned b, unsigned c) {
  return __vimax3_u32(a, b, c);
}

// Gives each sample of the `middle` quad the maximum, as `Bits`, of the nine around it and of
// `threshold`. The adjacent lanes supply the adjacent columns.
template <class Bits>
__device__ __forceinline__ void FindMaximaAroundQuad(float4 above, float4 middle, float4 below,
                                                     float threshold, Bits (&maxima)[4]) {
  const auto bits = [](float value) { return static_cast<Bits>(__float_as_uint(value)); };
  const Bits x = Max3(bits(above.x), bits(middle.x), bits(below.x));
  const Bits y = max(Max3(bits(above.y), bits(middle.y), bits(below.y)), bits(threshold));
  const Bits z = max(Max3(bits(above.z), bits(middle.z), bits(below.z)), bits(threshold));
  const Bits w = Max3(bits(above.w), bits(middle.w), bits(below.w));
  const Bits from_left = __shfl_up_sync(gpu::kFullWarpMask, w, 1);
  const Bits from_right = __shfl_down_sync(gpu::kFullWarpMask, x, 1);
  maxima[0] = Max3(gpu::LaneIndex() > 0 ? from_left : x, x, y);
  maxima[1] = Max3(x, y, z);
  maxima[2] = Max3(y, z, w);
  maxima[3] = Max3(z, w, gpu::LaneIndex() < gpu::kWarpSize - 1 ? from_right : w);
}

// Calls `store(row, byte)` with the marks of each of this thread's quads, which lie one below the
// other. All kThreads of the block must call this. They lie kThreadsAcross to a row, and exchange
// their outer quads through `shared`, which has room for two quads a thread.
template <int kThreadsAcross, int kThreads, int kRows, class Store>
__device__ __forceinline__ void MarkLevelExtrema(const float4 (&quads)[kRows],
                                                 const LevelExtremumMarks& marks, float4* shared,
                                                 const Store& store) {
  float4* const first_quads = shared;
  float4* const last_quads = shared + kThreads;
  first_quads[threadIdx.x] = quads[0];
  last_quads[threadIdx.x] = quads[kRows - 1];
  __syncthreads();
  const float4 above_first =
      threadIdx.x >= kThreadsAcross ? last_quads[threadIdx.x - kThreadsAcross] : float4{};
  const float4 below_last = threadIdx.x + kThreadsAcross < kThreads
                                ? first_quads[threadIdx.x + kThreadsAcross]
                                : float4{};

#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    const float4 above = row > 0 ? quads[Max(row - 1, 0)] : above_first;
    const float4 below = row + 1 < kRows ? quads[Min(row + 1, kRows - 1)] : below_last;
    int highest[4];
    unsigned lowest[4];
    FindMaximaAroundQuad(above, quads[row], below, marks.deep_threshold, highest);
    FindMaximaAroundQuad(above, quads[row], below, -marks.deep_threshold, lowest);
    const float values[4] = {quads[row].x, quads[row].y, quads[row].z, quads[row].w};
    unsigned byte = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool is_extreme =
          __float_as_int(values[i]) == highest[i] || __float_as_uint(values[i]) == lowest[i];
      const unsigned both = fabsf(values[i]) >= marks.standard_threshold ? 0x11 << i : 0x10 << i;
      if (is_extreme) byte |= both;
    }
    store(row, byte);
  }
}

}  // namespace tiepoint::sift
