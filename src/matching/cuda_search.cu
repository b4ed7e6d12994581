// Exact nearest neighbours on the integer tensor cores.
//
// No dot product is stored. A lane sees two of every eight targets, and its 32 targets of one tile
// are a chunk. For each query it keeps only the two highest chunk maxima. The second of those
// bounds the runner-up from below, which is enough to fail most queries; for the rest, the winning
// chunk is scanned again to find the target and the true runner-up.

#include <type_traits>

#include "gpu/warp.cuh"
#include "matching/cuda_search.h"

namespace tiepoint {
namespace {

using gpu::kAllLanes;
using gpu::kWarpSize;
using gpu::Lane;

constexpr int kWarps = 8;
constexpr int kThreads = kWarps * kWarpSize;
constexpr int kSegments = kDescriptorSize / sizeof(uint4);  // Of one descriptor.
constexpr int kQuad = 4;                                    // Lanes that share a query.

// The reverse search takes its queries from the pending forward matches.
enum class Direction { kForward, kReverse };

__device__ __forceinline__ const uint4* Segments(const DeviceSet& set, int index) {
  return reinterpret_cast<const uint4*>(set.descriptors + index);
}

// dots[0..1] += upper x targets, dots[2..3] += lower x targets, over 32 elements. A dot product
// does not care which elements a lane holds, so long as queries and targets agree.
__device__ __forceinline__ void MultiplyAdd(int (&dots)[4], uint2 upper, uint2 lower,
                                            uint2 target) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+r"(dots[0]), "+r"(dots[1]), "+r"(dots[2]), "+r"(dots[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(target.x), "r"(target.y));
#else
  const auto step = [](int& even, int& odd, unsigned query_word, unsigned target_word) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(even), "+r"(odd)
        : "r"(query_word), "r"(target_word));
  };
  step(dots[0], dots[1], upper.x, target.x);
  step(dots[2], dots[3], lower.x, target.x);
  step(dots[0], dots[1], upper.y, target.y);
  step(dots[2], dots[3], lower.y, target.y);
#endif
}

__device__ __forceinline__ void MultiplyAdd(int (&dots)[4], uint4 upper, uint4 lower,
                                            uint4 target) {
  MultiplyAdd(dots, uint2{upper.x, upper.y}, {lower.x, lower.y}, {target.x, target.y});
  MultiplyAdd(dots, uint2{upper.z, upper.w}, {lower.z, lower.w}, {target.z, target.w});
}

__device__ __forceinline__ void StartCopy(uint4* shared, const uint4* global) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(shared))),
               "l"(global)
               : "memory");
#else
  *shared = __ldg(global);
#endif
}

__device__ __forceinline__ void FinishCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncthreads();
}

// Odd targets have their halves swapped, so that the eight lanes of one read meet in no bank.
__device__ __forceinline__ int Swizzled(int target, int segment) {
  return target * kSegments + (segment ^ (target % 2 * kQuad));
}

// The guide's terms and test, with the two images in their roles as queries and targets.
template <Direction kDirection>
struct Roles {
  static constexpr bool kForward = kDirection == Direction::kForward;
  using QueryTerms = std::conditional_t<kForward, FirstTerms, SecondTerms>;
  using TargetTerms = std::conditional_t<kForward, SecondTerms, FirstTerms>;

  __device__ static QueryTerms OfQuery(const Guide& guide, Point point) {
    if constexpr (kForward) {
      return TermsOfFirst(guide, point);
    } else {
      return TermsOfSecond(guide, point);
    }
  }
  __device__ static TargetTerms OfTarget(const Guide& guide, Point point) {
    return Roles < kForward ? Direction::kReverse : Direction::kForward > ::OfQuery(guide, point);
  }
  __device__ static bool Meet(const Guide& guide, const QueryTerms& query,
                              const TargetTerms& target) {
    if constexpr (kForward) {
      return Allows(guide, query, target);
    } else {
      return Allows(guide, target, query);
    }
  }
};

// The two highest chunk maxima of one query.
struct TopTwo {
  int best = 0;
  int runner_up = 0;
  int chunk = 0;  // The best one's first target.

  __device__ void Add(int maximum, int its_chunk) {
    if (maximum > best) chunk = its_chunk;
    runner_up = max(runner_up, min(best, maximum));
    best = max(best, maximum);
  }

  __device__ void MergeAcrossQuad() {
    for (int distance = 1; distance < kQuad; distance *= 2) {
      const int other_runner_up = __shfl_xor_sync(kAllLanes, runner_up, distance);
      Add(__shfl_xor_sync(kAllLanes, best, distance), __shfl_xor_sync(kAllLanes, chunk, distance));
      runner_up = max(runner_up, other_runner_up);
    }
  }
};

template <Direction kDirection, bool kGuided>
class JobView {
 public:
  using Role = Roles<kDirection>;

  __device__ JobView(const DeviceBatch& batch, int index)
      : batch_(batch),
        index_(index),
        job_(batch.jobs[index]),
        queries(Role::kForward ? job_.first : job_.second),
        targets(Role::kForward ? job_.second : job_.first),
        rows(Role::kForward ? queries.count : batch.pending_counts[index]) {}

  __device__ const Guide& guide() const { return job_.guide; }

  // Rows past the end repeat the last, and are never reported.
  __device__ int QueryOf(int row) const {
    row = min(row, rows - 1);
    return Role::kForward ? row : job_.pending[row].match.second;
  }

  // The whole warp calls this with each lane's own row, or -1, and that row's result.
  __device__ void Finish(int row, TopTwo found) const {
    const bool open = row >= 0 && row < rows && MayPass(row, found);
    const int query = open ? QueryOf(row) : 0;
    int target = 0;
    for (unsigned waiting = __ballot_sync(kAllLanes, open); waiting != 0; waiting &= waiting - 1) {
      const int owner = __ffs(waiting) - 1;
      const TopTwo exact =
          Rescan(__shfl_sync(kAllLanes, query, owner), __shfl_sync(kAllLanes, found.chunk, owner));
      if (Lane() == owner) {
        target = exact.chunk;
        found.runner_up = max(found.runner_up, exact.runner_up);
      }
    }
    if (open && MayPass(row, found)) Report(row, target, found);
  }

 private:
  // A best that passes is unique, so in reverse an equal product means the same feature.
  __device__ bool MayPass(int row, const TopTwo& found) const {
    return Passes(batch_.runner_up_limits, found.best, found.runner_up) &&
           (Role::kForward || found.best == job_.pending[row].best);
  }

  // A lane to each target of the chunk. The result's `chunk` is the best target itself.
  __device__ TopTwo Rescan(int query, int chunk) const {
    const auto target_of = [&](int lane) { return chunk + lane / 2 * 8 + lane % 2; };
    const int target = target_of(Lane());
    unsigned dot = 0;
#pragma unroll
    for (int i = 0; i < kSegments; ++i) {
      const uint4 a = __ldg(Segments(queries, query) + i);
      const uint4 b = __ldg(Segments(targets, target) + i);
      dot = __dp4a(a.x, b.x, __dp4a(a.y, b.y, __dp4a(a.z, b.z, __dp4a(a.w, b.w, dot))));
    }
    if constexpr (kGuided) {
      if (!Role::Meet(guide(), Role::OfQuery(guide(), queries.points[query]),
                      Role::OfTarget(guide(), targets.points[target]))) {
        dot = 0;
      }
    }
    const int key = dot * kWarpSize + Lane();  // Products take 23 bits.
    const int best = gpu::WarpMax(key);
    const int runner_up = gpu::WarpMax(key == best ? 0 : key);
    return {best / kWarpSize, runner_up / kWarpSize, target_of(best % kWarpSize)};
  }

  __device__ void Report(int row, int target, const TopTwo& found) const {
    const ScoredMatch scored =
        Role::kForward
            ? ScoredMatch{{std::uint32_t(row), std::uint32_t(target)}, found.best, found.runner_up}
            : job_.pending[row];
    if (Role::kForward && batch_.cross_check) {
      job_.pending[atomicAdd(batch_.pending_counts + index_, 1)] = scored;
    } else {
      batch_.matches[atomicAdd(batch_.match_count, 1)] = {scored, index_};
    }
  }

  const DeviceBatch& batch_;
  int index_;
  const DeviceJob& job_;

 public:
  const DeviceSet queries;
  const DeviceSet targets;
  const int rows;
};

// Split: blockIdx.y picks the job. Each warp holds 8 * kRows queries in registers, kRows to a quad,
//   while the block streams all targets through shared memory.
// Bound: the tensor cores; when guided, the arithmetic of the guide's test.
template <Direction kDirection, bool kGuided, int kRows>
__global__ void __launch_bounds__(kThreads, 2) Search(const __grid_constant__ DeviceBatch batch) {
  using Role = Roles<kDirection>;
  constexpr int kWarpRows = 8 * kRows;
  __shared__ uint4 tiles[2][kTileTargets * kSegments];
  __shared__ typename Role::TargetTerms tile_terms[2][kGuided ? kTileTargets : 1];

  const JobView<kDirection, kGuided> job(batch, blockIdx.y);
  if (blockIdx.x * kWarps * kWarpRows >= job.rows || job.targets.count == 0) return;
  const int first_row = (blockIdx.x * kWarps + gpu::Warp()) * kWarpRows;
  const int group = Lane() / kQuad;
  const int member = Lane() % kQuad;
  const Guide guide = job.guide();

  const auto start_tile = [&](int first_target, int buffer) {
#pragma unroll
    for (int i = threadIdx.x; i < kTileTargets * kSegments; i += kThreads) {
      StartCopy(&tiles[buffer][Swizzled(i / kSegments, i % kSegments)],
                Segments(job.targets, first_target) + i);
    }
    if (kGuided && threadIdx.x < kTileTargets) {
      tile_terms[buffer][threadIdx.x] =
          Role::OfTarget(job.guide(), job.targets.points[first_target + threadIdx.x]);
    }
  };
  start_tile(0, 0);

  uint4 queries[kRows][2];
  typename Role::QueryTerms query_terms[kRows];
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    const int query = job.QueryOf(first_row + 8 * r + group);
    queries[r][0] = __ldg(Segments(job.queries, query) + member);
    queries[r][1] = __ldg(Segments(job.queries, query) + member + kQuad);
    if constexpr (kGuided) query_terms[r] = Role::OfQuery(guide, job.queries.points[query]);
  }

  TopTwo found[kRows];
  for (int tile = 0, buffer = 0; tile < job.targets.count; tile += kTileTargets, buffer ^= 1) {
    FinishCopies();
    if (tile + kTileTargets < job.targets.count) start_tile(tile + kTileTargets, buffer ^ 1);
    if (first_row >= job.rows) continue;

    int maxima[kRows] = {};
#pragma unroll 4
    for (int step = 0; step < kTileTargets; step += 8) {
      const uint4 front = tiles[buffer][Swizzled(step + group, member)];
      const uint4 back = tiles[buffer][Swizzled(step + group, member + kQuad)];
#pragma unroll
      for (int r = 0; r < kRows; r += 2) {
        int dots[4] = {};
        MultiplyAdd(dots, queries[r][0], queries[r + 1][0], front);
        MultiplyAdd(dots, queries[r][1], queries[r + 1][1], back);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (!kGuided || Role::Meet(guide, query_terms[r + i / 2],
                                     tile_terms[buffer][step + 2 * member + i % 2])) {
            maxima[r + i / 2] = max(maxima[r + i / 2], dots[i]);
          }
        }
      }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) found[r].Add(maxima[r], tile + 2 * member);
  }

  // Each member of a quad takes on one of every four of its rows.
#pragma unroll
  for (int base = 0; base < kRows; base += kQuad) {
    TopTwo own;
    int own_row = -1;
#pragma unroll
    for (int r = base; r < Min(base + kQuad, kRows); ++r) {
      found[r].MergeAcrossQuad();
      if (r == base + member) {
        own = found[r];
        own_row = first_row + 8 * r + group;
      }
    }
    job.Finish(own_row, own);
  }
}

template <Direction kDirection, bool kGuided, int kRows>
void Launch(const DeviceBatch& batch, cudaStream_t stream) {
  const dim3 grid(DivideRoundingUp(batch.most_rows, kWarps * 8 * kRows), batch.job_count);
  Search<kDirection, kGuided, kRows><<<grid, kThreads, 0, stream>>>(batch);
}

}  // namespace

// More rows to a warp reuse each target more; fewer spread a short list over more of the chip.
void LaunchSearch(const DeviceBatch& batch, cudaStream_t stream) {
  if (batch.guided) {
    Launch<Direction::kForward, true, 4>(batch, stream);
    if (batch.cross_check) Launch<Direction::kReverse, true, 4>(batch, stream);
  } else {
    Launch<Direction::kForward, false, 8>(batch, stream);
    if (batch.cross_check) Launch<Direction::kReverse, false, 4>(batch, stream);
  }
}

}  // namespace tiepoint
