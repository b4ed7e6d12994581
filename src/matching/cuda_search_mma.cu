// The plain search on the mma instruction, which every GPU from Turing on has.

#include "gpu/cuda.h"
#include "matching/cuda_pair_view.cuh"

namespace tiepoint {
namespace {

constexpr int kMmaThreadsPerBlock = 256;

// Multiplies 32 elements of two queries by those of the lane's two targets. The upper query's
// products are added to dots[0..1], and the lower's to dots[2..3]. It does not matter which
// elements a lane holds, so long as queries and targets agree.
__device__ __forceinline__ void MultiplyAdd(int (&dots)[4], uint2 upper, uint2 lower,
                                            uint2 target) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+r"(dots[0]), "+r"(dots[1]), "+r"(dots[2]), "+r"(dots[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(target.x), "r"(target.y));
#elif __CUDA_ARCH__ >= 750
  const auto step = [](int& even, int& odd, unsigned query_word, unsigned target_word) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(even), "+r"(odd)
        : "r"(query_word), "r"(target_word));
  };
  step(dots[0], dots[1], upper.x, target.x);
  step(dots[2], dots[3], lower.x, target.x);
  step(dots[0], dots[1], upper.y, target.y);
  step(dots[2], dots[3], lower.y, target.y);
#else
  // HasMmaSearchKernel() keeps the host from launching code that was compiled for an older GPU.
  __trap();
#endif
}

__device__ __forceinline__ void MultiplyAdd(int (&dots)[4], uint4 upper, uint4 lower,
                                            uint4 target) {
  MultiplyAdd(dots, uint2{upper.x, upper.y}, {lower.x, lower.y}, {target.x, target.y});
  MultiplyAdd(dots, uint2{upper.z, upper.w}, {lower.z, lower.w}, {target.z, target.w});
}

// Finds each row's highest dot product in the lane's chunk of a tile.
template <int kRows>
__device__ __forceinline__ void SearchTile(const uint4 (&queries)[kRows][2], const uint4* tile,
                                           int (&maxima)[kRows]) {
#pragma unroll 4
  for (int step = 0; step < kTargetsPerCudaTile; step += 8) {
    const uint4 front =
        tile[step * kUint4sPerDescriptor + SwizzledSegmentIndex(QuadIndex(), 2 * LaneInQuad())];
    const uint4 back =
        tile[step * kUint4sPerDescriptor + SwizzledSegmentIndex(QuadIndex(), 2 * LaneInQuad() + 1)];
#pragma unroll
    for (int r = 0; r < kRows; r += 2) {
      int dots[4] = {};
      MultiplyAdd(dots, queries[r][0], queries[r + 1][0], front);
      MultiplyAdd(dots, queries[r][1], queries[r + 1][1], back);
#pragma unroll
      for (int i = 0; i < 4; ++i) maxima[r + i / 2] = max(maxima[r + i / 2], dots[i]);
    }
  }
}

// Finds each query's two highest chunk maxima.
// Split: each warp holds its queries in registers, while the block streams the targets of its
//   split through shared memory.
// Bound: the tensor cores.
template <MatchDirection kDirection>
__global__ void __launch_bounds__(kMmaThreadsPerBlock, 2)
    MmaSearch(const TIEPOINT_GRID_CONSTANT DeviceMatchBatch batch) {
  constexpr int kRows = kQueriesPerCudaBlock * kLanesPerMmaRow / kMmaThreadsPerBlock;
  __shared__ uint4 tiles[2][kTargetsPerCudaTile * kUint4sPerDescriptor];

  const BlockMatchView<kDirection> view(batch);
  view.ClearMatchesToCrossCheck();
  if (blockIdx.x * kQueriesPerCudaBlock >= view.query_count) return;
  const int first_row = blockIdx.x * kQueriesPerCudaBlock + gpu::WarpIndex() * 8 * kRows;
  const int begin = view.FirstTargetOfSplit(blockIdx.z);
  const int end = view.FirstTargetOfSplit(blockIdx.z + 1);

  const auto start_tile = [&](int first, int buffer) {
    if (first == end) return;
    StartCopyToSharedMemory<kMmaThreadsPerBlock>(view.targets, first, kTargetsPerCudaTile,
                                                 tiles[buffer]);
  };
  start_tile(begin, 0);

  uint4 queries[kRows][2];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const int query = view.QueryOf(first_row + 8 * r + QuadIndex());
    queries[r][0] = __ldg(SegmentsOf(view.queries, query) + 2 * LaneInQuad());
    queries[r][1] = __ldg(SegmentsOf(view.queries, query) + 2 * LaneInQuad() + 1);
  }

  TopTwoChunkMaxima found[kRows];
  for (int tile = begin, buffer = 0; tile < end; tile += kTargetsPerCudaTile, buffer ^= 1) {
    AwaitCopies();
    __syncthreads();
    start_tile(tile + kTargetsPerCudaTile, buffer ^ 1);
    if (first_row >= view.query_count) continue;

    int maxima[kRows] = {};
    SearchTile(queries, tiles[buffer], maxima);
#pragma unroll
    for (int r = 0; r < kRows; ++r) found[r].Add(maxima[r], tile + 2 * LaneInQuad());
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) view.Store(first_row + 8 * r + QuadIndex(), found[r]);
}

}  // namespace

bool HasMmaSearchKernel() {
  cudaFuncAttributes attributes{};
  gpu::ThrowIfCudaFailed(cudaFuncGetAttributes(&attributes, MmaSearch<MatchDirection::kForward>),
                         "loading kernels");
  return attributes.ptxVersion >= 75;
}

void LaunchMmaNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                              cudaStream_t stream) {
  const auto kernel = direction == MatchDirection::kForward ? MmaSearch<MatchDirection::kForward>
                                                            : MmaSearch<MatchDirection::kReverse>;
  kernel<<<SearchGridOf(batch), kMmaThreadsPerBlock, 0, stream>>>(batch);
}

}  // namespace tiepoint
