// A counting sort by score, which needs no count on the host and skips what falls below the cap.

#include "features/sift/cuda.h"
#include "gpu/warp.cuh"

namespace tiepoint::sift {
namespace {

constexpr int kScanThreads = 1024;
constexpr int kBlocks = 256;
constexpr int kThreads = 256;

// Split: one block, with a run of bins to each thread. Leaves `bin_sizes` at zero, to be counted up
// again as the bins are filled.
__global__ void __launch_bounds__(kScanThreads) PlaceBins(Lists lists) {
  constexpr int kRun = kScoreBins / kScanThreads;
  Counters& counters = *lists.counters;
  const int first = threadIdx.x * kRun;
  int sizes[kRun];
  int total = 0;
  for (int i = 0; i < kRun; ++i) total += sizes[i] = counters.bin_sizes[first + i];
  int start = gpu::BlockExclusiveSum(total);
  for (int i = 0; i < kRun; ++i) {
    counters.bin_starts[first + i] = start;
    counters.bin_sizes[first + i] = 0;
    start += sizes[i];
  }
  if (threadIdx.x == 0) counters.ranked = Min(counters.extrema, lists.max_features);
}

// Calls work(extremum, bin, start of the bin) for each extremum in a bin that begins above the cap.
template <class Work>
__device__ void ForEachContender(const Lists& lists, const Work& work) {
  const Counters& counters = *lists.counters;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < counters.extrema;
       i += gridDim.x * blockDim.x) {
    const Extremum extremum = lists.extrema[i];
    const int bin = ScoreBin(extremum.score);
    const int start = counters.bin_starts[bin];
    if (start < lists.max_features) work(extremum, bin, start);
  }
}

__global__ void FillBins(Lists lists) {
  ForEachContender(lists, [&](const Extremum& extremum, int bin, int start) {
    lists.binned[start + atomicAdd(&lists.counters->bin_sizes[bin], 1)] = extremum;
  });
}

// Split: a thread per extremum counts those in its bin, a few dozen, that outrank it.
__global__ void OrderBins(Lists lists) {
  ForEachContender(lists, [&](const Extremum& extremum, int bin, int start) {
    int rank = start;
    const int end = start + lists.counters->bin_sizes[bin];
    for (int i = start; i < end; ++i) rank += Outranks(lists.binned[i], extremum) ? 1 : 0;
    if (rank < lists.max_features) lists.ranked[rank] = extremum;
  });
}

}  // namespace

void LaunchRanking(const Lists& lists, cudaStream_t stream) {
  PlaceBins<<<1, kScanThreads, 0, stream>>>(lists);
  FillBins<<<kBlocks, kThreads, 0, stream>>>(lists);
  OrderBins<<<kBlocks, kThreads, 0, stream>>>(lists);
}

}  // namespace tiepoint::sift
