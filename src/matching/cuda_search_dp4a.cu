// The plain search for GPUs without integer tensor cores. It uses dp4a, which adds
// four products of bytes in one instruction.

#include "matching/cuda_pair_view.cuh"

namespace tiepoint {
namespace {

constexpr int kDp4aThreadsPerBlock = 128;

// Finds each query's highest dot product in the chunk that begins at `chunk` in the tile. All lanes
// read the same target, so one read of shared memory serves the whole warp.
template <int kRows>
__device__ __forceinline__ void SearchChunk(const DescriptorInRegisters (&queries)[kRows],
                                            const uint4* tile, int chunk, int (&maxima)[kRows]) {
#pragma unroll 2
  for (int i = 0; i < kTargetsPerChunk; ++i) {
    unsigned dots[kRows] = {};
#pragma unroll
    for (int segment = 0; segment < kUint4sPerDescriptor; ++segment) {
      const uint4 target = tile[SwizzledSegmentIndex(TargetOfChunk(chunk, i), segment)];
#pragma unroll
      for (int r = 0; r < kRows; ++r) dots[r] = AddDot(queries[r][segment], target, dots[r]);
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) maxima[r] = max(maxima[r], static_cast<int>(dots[r]));
  }
}

// Finds each query's two highest chunk maxima.
// Split: each thread holds whole queries in registers, while the block streams the targets of its
//   split through shared memory.
// Bound: the rate of dp4a.
template <MatchDirection kDirection>
__global__ void __launch_bounds__(kDp4aThreadsPerBlock)
    Dp4aSearch(const TIEPOINT_GRID_CONSTANT DeviceMatchBatch batch) {
  constexpr int kRows = kQueriesPerCudaBlock / kDp4aThreadsPerBlock;
  __shared__ uint4 targets[kTargetsPerCudaTile * kUint4sPerDescriptor];

  const BlockMatchView<kDirection> view(batch);
  view.ClearMatchesToCrossCheck();
  if (blockIdx.x * kQueriesPerCudaBlock >= view.query_count) return;
  const int first_row = blockIdx.x * kQueriesPerCudaBlock + threadIdx.x * kRows;

  DescriptorInRegisters queries[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r)
    LoadDescriptor(view.queries, view.QueryOf(first_row + r), queries[r]);

  TopTwoChunkMaxima found[kRows];
  const int end = view.FirstTargetOfSplit(blockIdx.z + 1);
  for (int tile = view.FirstTargetOfSplit(blockIdx.z); tile < end; tile += kTargetsPerCudaTile) {
    __syncthreads();
    StartCopyToSharedMemory<kDp4aThreadsPerBlock>(view.targets, tile, kTargetsPerCudaTile, targets);
    AwaitCopies();
    __syncthreads();
    if (first_row >= view.query_count) continue;

#pragma unroll 1
    for (int chunk = 0; chunk < 2 * kLanesPerMmaRow; chunk += 2) {
      int maxima[kRows] = {};
      SearchChunk(queries, targets, chunk, maxima);
#pragma unroll
      for (int r = 0; r < kRows; ++r) found[r].Add(maxima[r], tile + chunk);
    }
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (first_row + r < view.query_count) view.TopTwoOf(blockIdx.z, first_row + r) = found[r];
  }
}

}  // namespace

void LaunchDp4aNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                               cudaStream_t stream) {
  const auto kernel = direction == MatchDirection::kForward ? Dp4aSearch<MatchDirection::kForward>
                                                            : Dp4aSearch<MatchDirection::kReverse>;
  kernel<<<SearchGridOf(batch), kDp4aThreadsPerBlock, 0, stream>>>(batch);
}

}  // namespace tiepoint
