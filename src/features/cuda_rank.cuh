#pragma once

// A counting sort by score, which needs no count on the host and skips what falls below the cap.

#include "features/cuda_lists.h"
#include "gpu/cuda_warp.cuh"

namespace tiepoint {
namespace rank {

constexpr int kScanThreads = 1024;
constexpr int kBlocks = 256;
constexpr int kThreads = 256;

// Split: one block, with eight bins to each thread. Leaves `bin_sizes` at zero, to be counted up
// again as the bins are filled.
template <class Lists>
__global__ void __launch_bounds__(kScanThreads) PlaceBins(Lists lists) {
  static_assert(kScoreBins == 8 * kScanThreads);
  Counters& counters = *lists.counters;
  int4* sizes = reinterpret_cast<int4*>(counters.bin_sizes.data()) + 2 * threadIdx.x;
  int4* starts = reinterpret_cast<int4*>(counters.bin_starts.data()) + 2 * threadIdx.x;
  const auto sum = [](int4 four) { return four.x + four.y + four.z + four.w; };
  const auto place = [](int at, int4 four) {
    return int4{at, at + four.x, at + four.x + four.y, at + four.x + four.y + four.z};
  };
  const int4 front = sizes[0];
  const int4 back = sizes[1];
  const int start = gpu::BlockExclusiveSum(sum(front) + sum(back));
  starts[0] = place(start, front);
  starts[1] = place(start + sum(front), back);
  sizes[0] = sizes[1] = {};
  if (threadIdx.x == 0)
    counters.ranked = Min(Min(counters.extrema, lists.capacity), lists.max_features);
}

// Calls work(extremum, bin, start of the bin) for each extremum in a bin that begins within the
// cap.
template <class Lists, class Work>
__device__ void ForEachContender(const Lists& lists, const Work& work) {
  const Counters& counters = *lists.counters;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < Min(counters.extrema, lists.capacity);
       i += gridDim.x * blockDim.x) {
    const auto extremum = lists.extrema[i];
    const int bin = ScoreBin(extremum.score);
    const int start = counters.bin_starts[bin];
    if (start < lists.max_features) work(extremum, bin, start);
  }
}

template <class Lists>
__global__ void FillBins(Lists lists) {
  ForEachContender(lists, [&](const auto& extremum, int bin, int start) {
    lists.binned[start + atomicAdd(&lists.counters->bin_sizes[bin], 1)] = extremum;
  });
}

// Split: a thread per extremum counts those in its bin that outrank it. A photo has a few dozen
//   there, but a rendered pattern can have all, so a thread gives up once it is past the cap.
template <class Lists>
__global__ void OrderBins(Lists lists) {
  ForEachContender(lists, [&](const auto& extremum, int bin, int start) {
    constexpr int kRun = 1024;
    int rank = start;
    const int end = start + lists.counters->bin_sizes[bin];
    for (int run = start; run < end && rank < lists.max_features; run += kRun) {
      const int run_end = Min(run + kRun, end);
#pragma unroll 4
      for (int i = run; i < run_end; ++i) rank += Outranks(lists.binned[i], extremum) ? 1 : 0;
    }
    if (rank < lists.max_features) lists.ranked[rank] = extremum;
  });
}

}  // namespace rank

template <class Lists, class Extremum>
__device__ void OfferForRanking(const Lists& lists, const Extremum& extremum) {
  const int slot = atomicAdd(&lists.counters->extrema, 1);
  if (slot >= lists.capacity) return;
  lists.extrema[slot] = extremum;
  atomicAdd(&lists.counters->bin_sizes[ScoreBin(extremum.score)], 1);
}

// Fills `ranked` with the highest of those offered, in order. `lists` is a RankedLists.
template <class Lists>
void LaunchRanking(const Lists& lists, cudaStream_t stream) {
  rank::PlaceBins<<<1, rank::kScanThreads, 0, stream>>>(lists);
  rank::FillBins<<<rank::kBlocks, rank::kThreads, 0, stream>>>(lists);
  rank::OrderBins<<<rank::kBlocks, rank::kThreads, 0, stream>>>(lists);
}

}  // namespace tiepoint
