// Resolving turns the chunk maxima that a search found into exact matches. See cuda_search.h.

#include "matching/cuda_pair_view.cuh"

namespace tiepoint {
namespace {

using gpu::kFullWarpMask;
using gpu::kWarpSize;
using gpu::LaneIndex;

constexpr int kWarpsPerResolveKernelBlock = 4;

// Returns a query's two highest dot products within one chunk, with the best target's own index in
// `best_chunk_start`. Each lane of the warp takes one target.
template <MatchDirection kDirection>
__device__ TopTwoChunkMaxima RescanChunk(const BlockMatchView<kDirection>& view, int query,
                                         int chunk) {
  // Eight lanes read each of their eight targets together, and then exchange their partial sums.
  const int segment = LaneIndex() % kUint4sPerDescriptor;
  const uint4 a = __ldg(SegmentsOf(view.queries, query) + segment);
  unsigned dots[kUint4sPerDescriptor];
#pragma unroll
  for (int i = 0; i < kUint4sPerDescriptor; ++i) {
    const uint4 b =
        __ldg(SegmentsOf(view.targets, TargetOfChunk(chunk, LaneIndex() - segment + i)) + segment);
    dots[i] = AddDot(a, b, 0);
  }
#pragma unroll
  for (int half = kUint4sPerDescriptor / 2; half > 0; half /= 2) {
    const bool upper = (segment & half) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      dots[i] = (upper ? dots[i + half] : dots[i]) +
                __shfl_xor_sync(kFullWarpMask, upper ? dots[i] : dots[i + half], half);
    }
  }
  // A product takes 23 bits, which leaves room below it for the lane.
  const int key = dots[0] * kWarpSize + LaneIndex();
  const int best_dot = gpu::WarpMax(key);
  const int runner_up_dot = gpu::WarpMax(key == best_dot ? 0 : key);
  return {best_dot / kWarpSize, runner_up_dot / kWarpSize,
          TargetOfChunk(chunk, best_dot % kWarpSize)};
}

// Gives the first `warp_rows` lanes their rows' exact results, or zeros where a row fails.
template <MatchDirection kDirection>
__device__ TopTwoChunkMaxima FindExactTopTwo(const BlockMatchView<kDirection>& view, int row,
                                             int warp_rows) {
  const auto passes = [&](const TopTwoChunkMaxima& found) {
    return PassesDistanceAndRatioTests(view.batch.runner_up_limit_by_best_dot, view.pair.embedding,
                                       found.best_dot, found.runner_up_dot);
  };
  const int query = view.QueryOf(row);
  TopTwoChunkMaxima found;
  for (int split = LaneIndex() / warp_rows;
       split < view.batch.blocks_per_query && row < view.query_count;
       split += kWarpSize / warp_rows) {
    found.Merge(view.TopTwoOf(split, row));
  }
  MergeLanes(found, warp_rows, kWarpSize);
  // A best that passes is unique, so in reverse an equal product means the same feature.
  const bool may_pass =
      LaneIndex() < warp_rows && passes(found) &&
      (view.kForward || found.best_dot == view.matches_to_cross_check[row].best_dot);
  for (unsigned waiting = __ballot_sync(kFullWarpMask, may_pass); waiting != 0;
       waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    const TopTwoChunkMaxima exact =
        RescanChunk(view, __shfl_sync(kFullWarpMask, query, owner),
                    __shfl_sync(kFullWarpMask, found.best_chunk_start, owner));
    if (LaneIndex() == owner)
      found = {found.best_dot, max(found.runner_up_dot, exact.runner_up_dot),
               exact.best_chunk_start};
  }
  return may_pass && passes(found) ? found : TopTwoChunkMaxima{};
}

// Applies the thresholds and, in reverse, the cross-check to each row, and stores the matches.
// Split: a warp takes `warp_rows` rows, a power of two, and rescans them one after another.
// Bound: the latency of dependent reads.
template <MatchDirection kDirection>
__global__ void __launch_bounds__(kWarpsPerResolveKernelBlock* kWarpSize)
    Resolve(const TIEPOINT_GRID_CONSTANT DeviceMatchBatch batch, int warp_rows) {
  const BlockMatchView<kDirection> view(batch);
  if (!view.kForward && blockIdx.x + threadIdx.x == 0)
    batch.match_count_per_pair[blockIdx.y] = view.query_count;
  const int first_row = (blockIdx.x * kWarpsPerResolveKernelBlock + gpu::WarpIndex()) * warp_rows;
  if (first_row >= view.query_count) return;
  const int row = first_row + LaneIndex() % warp_rows;
  const bool searched = view.kForward || batch.cross_check;
  const TopTwoChunkMaxima found =
      searched ? FindExactTopTwo(view, row, warp_rows) : TopTwoChunkMaxima{};
  if (LaneIndex() >= warp_rows || row >= view.query_count) return;

  if constexpr (kDirection == MatchDirection::kForward) {
    if (found.best_dot == 0) return;
    view.matches_to_cross_check[atomicAdd(batch.cross_check_count_per_pair + blockIdx.y, 1)] = {
        {std::uint32_t(row), std::uint32_t(found.best_chunk_start)},
        found.best_dot,
        found.runner_up_dot};
  } else {
    ScoredMatch match = view.matches_to_cross_check[row];
    if (searched) match.best_dot = found.best_dot;
    batch.results[view.pair.first_row + row] = match;
  }
}

}  // namespace

void LaunchResolveMatchesKernel(const DeviceMatchBatch& batch, MatchDirection direction,
                                cudaStream_t stream) {
  constexpr int kWarpsToFillDevice = 4096;
  int warp_rows = 1;
  while (warp_rows < kWarpSize && batch.query_count / warp_rows > kWarpsToFillDevice)
    warp_rows *= 2;
  const dim3 grid(
      DivideRoundingUp(batch.max_queries_per_pair, kWarpsPerResolveKernelBlock * warp_rows),
      batch.pair_count);
  const auto kernel = direction == MatchDirection::kForward ? Resolve<MatchDirection::kForward>
                                                            : Resolve<MatchDirection::kReverse>;
  kernel<<<grid, kWarpsPerResolveKernelBlock * kWarpSize, 0, stream>>>(batch, warp_rows);
}

}  // namespace tiepoint
