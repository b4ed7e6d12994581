#pragma once

// The matcher's kernels share a block's view of its pair, and the copying of tiles to shared
// memory.

#include "gpu/cuda_kernel.cuh"
#include "gpu/cuda_warp.cuh"
#include "matching/cuda_search.h"

namespace tiepoint {

// A descriptor is read in this many segments of 16 bytes.
constexpr int kUint4sPerDescriptor = kDescriptorSize / sizeof(uint4);
// A quad is the group of lanes that share a query in a tensor-core instruction.
constexpr int kLanesPerMmaRow = 4;
constexpr int kTargetsPerChunk = kTargetsPerCudaTile / kLanesPerMmaRow;

// These return the index of this lane's quad in the warp, and of the lane in its quad.
__device__ __forceinline__ int QuadIndex() { return gpu::LaneIndex() / kLanesPerMmaRow; }
__device__ __forceinline__ int LaneInQuad() { return gpu::LaneIndex() % kLanesPerMmaRow; }

__device__ __forceinline__ const uint4* SegmentsOf(const DeviceDescriptorSet& set, int index) {
  return reinterpret_cast<const uint4*>(set.descriptors + index);
}

using DescriptorInRegisters = uint4[kUint4sPerDescriptor];

__device__ __forceinline__ void LoadDescriptor(const DeviceDescriptorSet& set, int index,
                                               DescriptorInRegisters& descriptor) {
#pragma unroll
  for (int segment = 0; segment < kUint4sPerDescriptor; ++segment)
    descriptor[segment] = __ldg(SegmentsOf(set, index) + segment);
}

// Returns the index of the i-th target of the chunk that begins at `chunk`.
__device__ __forceinline__ int TargetOfChunk(int chunk, int i) { return chunk + i / 2 * 8 + i % 2; }

// Adds the four products of two words' bytes to `sum`. The P100 is the one Pascal without dp4a.
__device__ __forceinline__ unsigned AddDot(unsigned a, unsigned b, unsigned sum) {
#if __CUDA_ARCH__ >= 610
  return __dp4a(a, b, sum);
#else
  // vmad picks the bytes itself. With shifts, the compiler would keep every query unpacked, and run
  // out of registers.
  asm("vmad.u32.u32.u32 %0, %1.b0, %2.b0, %0; vmad.u32.u32.u32 %0, %1.b1, %2.b1, %0;"
      "vmad.u32.u32.u32 %0, %1.b2, %2.b2, %0; vmad.u32.u32.u32 %0, %1.b3, %2.b3, %0;"
      : "+r"(sum)
      : "r"(a), "r"(b));
  return sum;
#endif
}

// Adds the dot product of two segments to `sum`.
__device__ __forceinline__ unsigned AddDot(uint4 a, uint4 b, unsigned sum) {
  return AddDot(a.x, b.x, AddDot(a.y, b.y, AddDot(a.z, b.z, AddDot(a.w, b.w, sum))));
}

// Merges the results of the lanes that are a multiple of `stride` apart, within each run of `width`
// lanes. Every lane gets the merged result.
__device__ __forceinline__ void MergeLanes(TopTwoChunkMaxima& found, int stride, int width) {
  for (int distance = stride; distance < width; distance *= 2) {
    const auto other = [&](int own) { return __shfl_xor_sync(gpu::kFullWarpMask, own, distance); };
    found.Merge({other(found.best_dot), other(found.runner_up_dot), other(found.best_chunk_start)});
  }
}

// Returns the grid of a search. blockIdx.y picks the pair, and blockIdx.z the split.
inline dim3 SearchGridOf(const DeviceMatchBatch& batch) {
  return dim3(DivideRoundingUp(batch.max_queries_per_pair, kQueriesPerCudaBlock), batch.pair_count,
              batch.blocks_per_query);
}

// The queries and targets that a block works on.
template <MatchDirection kDirection>
struct BlockMatchView {
  static constexpr bool kForward = kDirection == MatchDirection::kForward;

  __device__ explicit BlockMatchView(const DeviceMatchBatch& device_batch)
      : batch(device_batch),
        pair(blockIdx.y == 0 ? batch.first_pair : batch.pairs[blockIdx.y]),
        queries(kForward ? pair.first : pair.second),
        targets(kForward ? pair.second : pair.first),
        matches_to_cross_check(batch.matches_to_cross_check + pair.first_row),
        query_count(kForward ? queries.count : batch.cross_check_count_per_pair[blockIdx.y]) {}

  // Returns the index of a row's query. Rows past the end repeat the last, and are never stored.
  __device__ int QueryOf(int row) const {
    row = min(row, query_count - 1);
    return kForward ? row : matches_to_cross_check[row].match.second;
  }

  __device__ int FirstTargetOfSplit(int split) const {
    return DivideRoundingUp(targets.count, kTargetsPerCudaTile) * split / batch.blocks_per_query *
           kTargetsPerCudaTile;
  }

  __device__ TopTwoChunkMaxima& TopTwoOf(int split, int row) const {
    return batch.top_two_per_query[split * batch.query_count + pair.first_row + row];
  }

  // Empties the pair's list of pending matches. The search does it, to spare the host a launch.
  __device__ void ClearMatchesToCrossCheck() const {
    if (kForward && blockIdx.x + blockIdx.z + threadIdx.x == 0) {
      batch.cross_check_count_per_pair[blockIdx.y] = 0;
    }
  }

  // Merges and stores a quad's results. The whole warp must call this, each quad with its own row.
  __device__ void Store(int row, TopTwoChunkMaxima found) const {
    MergeLanes(found, 1, kLanesPerMmaRow);
    if (LaneInQuad() == 0 && row < query_count) TopTwoOf(blockIdx.z, row) = found;
  }

  const DeviceMatchBatch& batch;
  const DeviceDescriptorSetPair& pair;
  const DeviceDescriptorSet queries;
  const DeviceDescriptorSet targets;
  ScoredMatch* const matches_to_cross_check;
  const int query_count;
};

// Returns the index of a target's segment in a tile in shared memory. This order is wgmma's
// 128-byte swizzle, and it also spares ordinary reads any bank conflict.
__device__ __forceinline__ int SwizzledSegmentIndex(int target, int segment) {
  return target * kUint4sPerDescriptor + (segment ^ target % kUint4sPerDescriptor);
}

// Starts to copy one segment to shared memory.
__device__ __forceinline__ void StartCopyOfSegment(const uint4* from, uint4* to) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                   static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(from)
               : "memory");
#else
  *to = __ldg(from);
#endif
}

// Starts to copy `count` targets, a whole number of tiles, to shared memory. All kThreads of the
// block must call this.
template <int kThreads>
__device__ __forceinline__ void StartCopyToSharedMemory(const DeviceDescriptorSet& set, int first,
                                                        int count, uint4* shared) {
  static_assert(kThreads % (kUint4sPerDescriptor * kUint4sPerDescriptor) == 0,
                "Each thread must keep its swizzle.");
  uint4* to = shared + SwizzledSegmentIndex(threadIdx.x / kUint4sPerDescriptor,
                                            threadIdx.x % kUint4sPerDescriptor);
  const uint4* from = SegmentsOf(set, first) + threadIdx.x;
  for (int i = 0; i < count * kUint4sPerDescriptor; i += kThreads)
    StartCopyOfSegment(from + i, to + i);
}

// Waits for the copies that this thread started. A barrier must follow, to wait for the others'.
__device__ __forceinline__ void AwaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace tiepoint
