// The plain and guided searches for GPUs without integer tensor cores. They use dp4a, which adds
// four products of bytes in one instruction.

#include "matching/cuda_pair_view.cuh"

namespace tiepoint {
namespace {

constexpr int kDp4aThreadsPerBlock = 128;

using DescriptorInRegisters = uint4[kUint4sPerDescriptor];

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

// Returns a query's highest dot product with those targets of a chunk that `in_band` has a bit for
// and that `allowed(index in the tile)` accepts.
template <class Allowed>
__device__ __forceinline__ int SearchTargetsInBand(const DescriptorInRegisters& query,
                                                   const uint4* tile, int chunk, unsigned in_band,
                                                   const Allowed& allowed) {
  unsigned maximum = 0;
  for (; in_band != 0; in_band &= in_band - 1) {
    const int target = TargetOfChunk(chunk, __ffs(in_band) - 1);
    if (!allowed(target)) continue;
    unsigned dot = 0;
#pragma unroll
    for (int segment = 0; segment < kUint4sPerDescriptor; ++segment) {
      dot = AddDot(query[segment], tile[SwizzledSegmentIndex(target, segment)], dot);
    }
    maximum = max(maximum, dot);
  }
  return maximum;
}

// Finds each query's two highest chunk maxima. A guided search multiplies only the few targets that
// the guide allows, because here a product costs far more than the guide's test.
// Split: each thread holds whole queries in registers, while the block streams the targets of its
//   split through shared memory.
// Bound: the rate of dp4a; when guided, the arithmetic of the guide's test.
template <MatchDirection kDirection, bool kGuided>
__global__ void __launch_bounds__(kDp4aThreadsPerBlock)
    Dp4aSearch(const TIEPOINT_GRID_CONSTANT DeviceMatchBatch batch) {
  constexpr int kRows = QueriesPerCudaBlock(kGuided) / kDp4aThreadsPerBlock;
  __shared__ uint4 targets[kTargetsPerCudaTile * kUint4sPerDescriptor];
  alignas(16) __shared__ EpipolarBandTerms target_terms[kGuided ? kTargetsPerCudaTile : 1];
  static_assert(kDp4aThreadsPerBlock == kTargetsPerCudaTile, "A thread has one target's terms.");

  const BlockMatchView<kDirection> view(batch);
  view.ClearMatchesToCrossCheck();
  if (blockIdx.x * QueriesPerCudaBlock(kGuided) >= view.query_count) return;
  const int first_row = blockIdx.x * QueriesPerCudaBlock(kGuided) + threadIdx.x * kRows;
  const Guide& guide = view.pair.guide;

  DescriptorInRegisters queries[kRows];
  EpipolarBandTerms terms[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const int query = view.QueryOf(first_row + r);
#pragma unroll
    for (int segment = 0; segment < kUint4sPerDescriptor; ++segment)
      queries[r][segment] = __ldg(SegmentsOf(view.queries, query) + segment);
    if constexpr (kGuided)
      terms[r] = BandTermsOfQuery(guide, kDirection, view.queries.points[query]);
  }

  TopTwoChunkMaxima found[kRows];
  const int end = view.FirstTargetOfSplit(blockIdx.z + 1);
  for (int tile = view.FirstTargetOfSplit(blockIdx.z); tile < end; tile += kTargetsPerCudaTile) {
    __syncthreads();
    StartCopyToSharedMemory<kDp4aThreadsPerBlock>(view.targets, tile, kTargetsPerCudaTile, targets);
    if constexpr (kGuided) target_terms[threadIdx.x] = view.TermsOfTarget(tile + threadIdx.x);
    AwaitCopies();
    __syncthreads();
    if (first_row >= view.query_count) continue;

#pragma unroll 1
    for (int chunk = 0; chunk < 2 * kLanesPerMmaRow; chunk += 2) {
      int maxima[kRows] = {};
      if constexpr (kGuided) {
        unsigned in_band[kRows] = {};
        MarkTargetsInBand(terms, target_terms, chunk, in_band);
#pragma unroll
        for (int r = 0; r < kRows; ++r) {
          maxima[r] = SearchTargetsInBand(queries[r], targets, chunk, in_band[r], [&](int target) {
            return view.AgreeWithHomography(view.QueryOf(first_row + r), tile + target);
          });
        }
      } else {
        SearchChunk(queries, targets, chunk, maxima);
      }
#pragma unroll
      for (int r = 0; r < kRows; ++r) found[r].Add(maxima[r], tile + chunk);
    }
  }
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    if (first_row + r < view.query_count) view.TopTwoOf(blockIdx.z, first_row + r) = found[r];
  }
}

template <bool kGuided>
void LaunchDp4aKernel(const DeviceMatchBatch& batch, MatchDirection direction,
                      cudaStream_t stream) {
  const auto kernel = direction == MatchDirection::kForward
                          ? Dp4aSearch<MatchDirection::kForward, kGuided>
                          : Dp4aSearch<MatchDirection::kReverse, kGuided>;
  kernel<<<SearchGridOf(batch, QueriesPerCudaBlock(kGuided)), kDp4aThreadsPerBlock, 0, stream>>>(
      batch);
}

}  // namespace

void LaunchDp4aNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                               cudaStream_t stream) {
  if (batch.guided) {
    LaunchDp4aKernel</*kGuided=*/true>(batch, direction, stream);
  } else {
    LaunchDp4aKernel</*kGuided=*/false>(batch, direction, stream);
  }
}

}  // namespace tiepoint
