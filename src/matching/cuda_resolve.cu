#include "matching/cuda_job.cuh"

namespace tiepoint {
namespace {

using gpu::kAllLanes;
using gpu::kWarpSize;
using gpu::Lane;
using gpu::Warp;

constexpr int kWarps = 8;

// A lane to each target of the chunk. The result's `chunk` is the best target itself.
template <Direction kDirection>
__device__ TopTwo Rescan(const JobView<kDirection>& view, int query, int chunk) {
  using Role = Roles<kDirection == Direction::kForward>;
  const auto target_of = [&](int lane) { return chunk + lane / 2 * 8 + lane % 2; };
  const int target = target_of(Lane());
  unsigned dot = 0;
#pragma unroll
  for (int i = 0; i < kSegments; ++i) {
    const uint4 a = __ldg(Segments(view.queries, query) + i);
    const uint4 b = __ldg(Segments(view.targets, target) + i);
    dot = __dp4a(a.x, b.x, __dp4a(a.y, b.y, __dp4a(a.z, b.z, __dp4a(a.w, b.w, dot))));
  }
  if (view.batch.guided) {
    const Guide& guide = view.job.guide;
    if (!Role::Meet(guide, Role::OfQuery(guide, view.queries.points[query]),
                    Role::OfTarget(guide, view.targets.points[target]))) {
      dot = 0;
    }
  }
  const int key = dot * kWarpSize + Lane();  // Products take 23 bits.
  const int best = gpu::WarpMax(key);
  const int runner_up = gpu::WarpMax(key == best ? 0 : key);
  return {best / kWarpSize, runner_up / kWarpSize, target_of(best % kWarpSize)};
}

// Returns, to the first warp's lanes, their rows' exact results; zeros for those that fail.
template <Direction kDirection>
__device__ TopTwo ResolveRows(const JobView<kDirection>& view, int row) {
  __shared__ int shared[3][kWarps][kWarpSize];
  const auto put = [&](int slot, const TopTwo& found) {
    shared[0][slot][Lane()] = found.best;
    shared[1][slot][Lane()] = found.runner_up;
    shared[2][slot][Lane()] = found.chunk;
  };
  const auto get = [&](int slot) {
    return TopTwo{shared[0][slot][Lane()], shared[1][slot][Lane()], shared[2][slot][Lane()]};
  };
  const auto passes = [&](const TopTwo& found) {
    return Passes(view.batch.runner_up_limits, found.best, found.runner_up);
  };

  const int query = view.QueryOf(row);
  TopTwo found;
  for (int split = Warp(); split < view.batch.splits && row < view.rows; split += kWarps) {
    found.Merge(view.Found(split, row));
  }
  put(Warp(), found);
  __syncthreads();
  found = get(0);
  for (int slot = 1; slot < min(view.batch.splits, kWarps); ++slot) found.Merge(get(slot));
  // A best that passes is unique, so in reverse an equal product means the same feature.
  const bool open = passes(found) && (view.kForward || found.best == view.pending[row].best);
  __syncthreads();

  const unsigned all_open = __ballot_sync(kAllLanes, open);
  const bool own = open && __popc(all_open & ((1U << Lane()) - 1)) % kWarps == Warp();
  for (unsigned waiting = __ballot_sync(kAllLanes, own); waiting != 0; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1;
    const TopTwo exact = Rescan(view, __shfl_sync(kAllLanes, query, owner),
                                __shfl_sync(kAllLanes, found.chunk, owner));
    if (Lane() == owner) put(0, {found.best, max(found.runner_up, exact.runner_up), exact.chunk});
  }
  __syncthreads();
  return Warp() == 0 && open && passes(get(0)) ? get(0) : TopTwo{};
}

// Split: a block per 32 rows, a lane to each. The warps share out the splits, then the rescans.
// Bound: the latency of dependent reads.
template <Direction kDirection>
__global__ void __launch_bounds__(kWarps* kWarpSize)
    Resolve(const __grid_constant__ DeviceBatch batch) {
  const JobView<kDirection> view(batch);
  if (!view.kForward && blockIdx.x + threadIdx.x == 0) batch.result_counts[blockIdx.y] = view.rows;
  if (blockIdx.x * kWarpSize >= view.rows) return;
  const int row = blockIdx.x * kWarpSize + Lane();
  const bool searched = view.kForward || batch.cross_check;
  const TopTwo found = searched ? ResolveRows(view, row) : TopTwo{};
  if (Warp() != 0 || row >= view.rows) return;

  if constexpr (kDirection == Direction::kForward) {
    if (found.best == 0) return;
    view.pending[atomicAdd(batch.pending_counts + blockIdx.y, 1)] = {
        {std::uint32_t(row), std::uint32_t(found.chunk)}, found.best, found.runner_up};
  } else {
    ScoredMatch match = view.pending[row];
    if (searched) match.best = found.best;
    batch.results[view.job.first_row + row] = match;
  }
}

}  // namespace

void LaunchResolve(const DeviceBatch& batch, Direction direction, cudaStream_t stream) {
  const dim3 grid(DivideRoundingUp(batch.most_rows, kWarpSize), batch.job_count);
  const auto kernel = direction == Direction::kForward ? Resolve<Direction::kForward>
                                                       : Resolve<Direction::kReverse>;
  kernel<<<grid, kWarps * kWarpSize, 0, stream>>>(batch);
}

}  // namespace tiepoint
