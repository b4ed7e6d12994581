#pragma once

// What the matcher's kernels share: a block's view of its job, and the tiles in shared memory.

#include "gpu/cuda_warp.cuh"
#include "matching/cuda_search.h"

namespace tiepoint {

constexpr int kSegments = kDescriptorSize / sizeof(uint4);  // Of one descriptor.
constexpr int kQuad = 4;                                    // Lanes that share a query.

__device__ __forceinline__ int Group() { return gpu::Lane() / kQuad; }
__device__ __forceinline__ int Member() { return gpu::Lane() % kQuad; }

__device__ __forceinline__ const uint4* Segments(const DeviceSet& set, int index) {
  return reinterpret_cast<const uint4*>(set.descriptors + index);
}

// Merges the lanes that are a multiple of `stride` apart within each `width`.
__device__ __forceinline__ void MergeLanes(TopTwo& found, int stride, int width) {
  for (int distance = stride; distance < width; distance *= 2) {
    const auto other = [&](int own) { return __shfl_xor_sync(gpu::kAllLanes, own, distance); };
    found.Merge({other(found.best), other(found.runner_up), other(found.chunk)});
  }
}

// blockIdx.y picks the job, and blockIdx.z the split.
template <Direction kDirection>
struct JobView {
  static constexpr bool kForward = kDirection == Direction::kForward;

  __device__ explicit JobView(const DeviceBatch& its_batch)
      : batch(its_batch),
        job(blockIdx.y == 0 ? batch.first_job : batch.jobs[blockIdx.y]),
        queries(kForward ? job.first : job.second),
        targets(kForward ? job.second : job.first),
        pending(batch.pending + job.first_row),
        rows(kForward ? queries.count : batch.pending_counts[blockIdx.y]) {}

  // Rows past the end repeat the last, and are never stored.
  __device__ int QueryOf(int row) const {
    row = min(row, rows - 1);
    return kForward ? row : pending[row].match.second;
  }

  __device__ int FirstTargetOfSplit(int split) const {
    return DivideRoundingUp(targets.count, kTileTargets) * split / batch.splits * kTileTargets;
  }

  __device__ TopTwo& Found(int split, int row) const {
    return batch.found[split * batch.rows + job.first_row + row];
  }

  // Every search begins with this, which spares the host a launch.
  __device__ void ClearPending() const {
    if (kForward && blockIdx.x + blockIdx.z + threadIdx.x == 0) {
      batch.pending_counts[blockIdx.y] = 0;
    }
  }

  // The whole warp calls this, each quad with its own row.
  __device__ void Store(int row, TopTwo found) const {
    MergeLanes(found, 1, kQuad);
    if (Member() == 0 && row < rows) Found(blockIdx.z, row) = found;
  }

  const DeviceBatch& batch;
  const DeviceJob& job;
  const DeviceSet queries;
  const DeviceSet targets;
  ScoredMatch* const pending;
  const int rows;
};

// The order that wgmma calls the 128-byte swizzle. Plain reads meet in no bank in it either.
__device__ __forceinline__ int Swizzled(int target, int segment) {
  return target * kSegments + (segment ^ target % kSegments);
}

// The block's kThreads start to copy `count` targets, a whole number of tiles.
template <int kThreads>
__device__ __forceinline__ void StartCopy(const DeviceSet& set, int first, int count,
                                          uint4* shared) {
  static_assert(kThreads % (kSegments * kSegments) == 0, "Each thread must keep its swizzle.");
  uint4* to = shared + Swizzled(threadIdx.x / kSegments, threadIdx.x % kSegments);
  const uint4* from = Segments(set, first) + threadIdx.x;
  for (int i = 0; i < count * kSegments; i += kThreads) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                     static_cast<unsigned>(__cvta_generic_to_shared(to + i))),
                 "l"(from + i)
                 : "memory");
#else
    to[i] = __ldg(from + i);
#endif
  }
}

// This thread's alone: a barrier must follow.
__device__ __forceinline__ void AwaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace tiepoint
