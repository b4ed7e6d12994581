#pragma once

// Finds the LevelExtremumMarks of a tile of the difference of Gaussians that a block holds in its
// registers. A neighbour that no nearby thread holds counts as zero. That never clears a mark,
// since only positive maxima and negative minima are marked.

#include "features/sift/cuda.h"
#include "gpu/cuda_warp.cuh"

namespace tiepoint::sift {

// Gives each sample of the `middle` quad the `pick` of the nine around it, such as their maximum.
// The adjacent lanes supply the adjacent columns.
template <class Pick>
__device__ __forceinline__ void PickAroundQuad(float4 above, float4 middle, float4 below,
                                               const Pick& pick, float (&picked)[4]) {
  const float x = pick(pick(above.x, below.x), middle.x);
  const float y = pick(pick(above.y, below.y), middle.y);
  const float z = pick(pick(above.z, below.z), middle.z);
  const float w = pick(pick(above.w, below.w), middle.w);
  const float from_left = __shfl_up_sync(gpu::kFullWarpMask, w, 1);
  const float from_right = __shfl_down_sync(gpu::kFullWarpMask, x, 1);
  picked[0] = pick(pick(x, y), gpu::LaneIndex() > 0 ? from_left : 0);
  picked[1] = pick(pick(x, y), z);
  picked[2] = pick(pick(z, w), y);
  picked[3] = pick(pick(z, w), gpu::LaneIndex() < gpu::kWarpSize - 1 ? from_right : 0);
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
    float highest[4];
    float lowest[4];
    PickAroundQuad(above, quads[row], below, [](float a, float b) { return fmaxf(a, b); }, highest);
    PickAroundQuad(above, quads[row], below, [](float a, float b) { return fminf(a, b); }, lowest);
    const float values[4] = {quads[row].x, quads[row].y, quads[row].z, quads[row].w};
    unsigned byte = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const bool is_extreme = values[i] == (values[i] > 0 ? highest[i] : lowest[i]);
      if (is_extreme && fabsf(values[i]) >= marks.standard_threshold) byte |= 0x01 << i;
      if (is_extreme && fabsf(values[i]) >= marks.deep_threshold) byte |= 0x10 << i;
    }
    store(row, byte);
  }
}

}  // namespace tiepoint::sift
