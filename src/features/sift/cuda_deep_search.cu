// SIFT's deep search on CUDA; deep_search.h has the method. The kernels are queued for every image,
// so that the host need not learn which are poor. For the others, each returns at once.

#include "features/cuda_rank.cuh"
#include "features/sift/cuda.h"
#include "gpu/cuda_kernel.cuh"

namespace tiepoint::sift {
namespace {

constexpr int kDeepSearchGridBlocks = 256;
constexpr int kDeepSearchThreadsPerBlock = 128;

struct AtomicIncrement {
  __device__ void operator()(int& counter) const { atomicAdd(&counter, 1); }
};

// Calls `work(i)` for each i below `count`, which the threads of the grid share out.
template <class Work>
__device__ __forceinline__ void ForEachIndexInGrid(int count, const Work& work) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    work(i);
}

// Measures the tiles of an image that may have too few extrema.
// Split: a thread per tile.
// Bound: the latency of scattered reads.
__global__ void MeasureTilesOfPoorImage(const TIEPOINT_GRID_CONSTANT ScaleSpace space,
                                        SiftDeviceLists lists) {
  if (lists.counters->extremum_count >= PlentyOfExtrema(lists.max_features)) return;
  ForEachIndexInGrid(LevelTileCount(space), [&](int tile) {
    MeasureTile(space, lists.constraints, tile, lists.deep_search->tiles, AtomicIncrement{});
  });
}

// Makes the plan, which stays empty if no tile was measured.
// Split: one thread.
__global__ void MakeDeepSearchPlan(const TIEPOINT_GRID_CONSTANT ScaleSpace space,
                                   SiftDeviceLists lists) {
  DeepSearchState& deep = *lists.deep_search;
  deep.plan = PlanDeepSearch(space, lists.max_features, deep.tiles, lists.counters->extremum_count);
}

// Refines the deep candidates. It appends the strong extrema to the standard search's, and sets the
// faint ones aside in `extrema_by_score_bin`, which ranking does not need yet.
// Split: a thread per candidate.
// Bound: the latency of scattered reads.
__global__ void __launch_bounds__(kDeepSearchThreadsPerBlock)
    RefineDeepCandidates(const TIEPOINT_GRID_CONSTANT ScaleSpace space,
                         DetectionThresholds thresholds, SiftDeviceLists lists) {
  DeepSearchState& deep = *lists.deep_search;
  ForEachIndexInGrid(Min(deep.candidate_count, lists.extremum_capacity), [&](int i) {
    ScaleSpaceExtremum extremum;
    if (!RefineVisibleCandidate(space, thresholds, lists, i, extremum)) return;
    const DeepExtremumKind kind = JudgeDeepExtremum(space, deep.plan, extremum);
    if (kind == DeepExtremumKind::kStrong) AppendExtremum(lists, extremum);
    if (kind != DeepExtremumKind::kFaint) return;
    lists.extrema_by_score_bin[atomicAdd(&deep.faint_count, 1)] = extremum;
    deep.grid.CountFaint(space, extremum, AtomicIncrement{});
  });
}

// Counts the strong extrema of each cell, and then finds the faintest that each cell keeps.
// Split: one block, first with a thread per extremum, and then with a thread per cell.
__global__ void ChooseFaintExtrema(const TIEPOINT_GRID_CONSTANT ScaleSpace space,
                                   SiftDeviceLists lists) {
  DeepSearchState& deep = *lists.deep_search;
  if (deep.plan.enough_extrema == 0) return;
  RankingCounters& counters = *lists.counters;
  ForEachIndexInGrid(Min(counters.extremum_count, lists.extremum_capacity), [&](int i) {
    deep.grid.CountStrong(space, lists.extrema[i], AtomicIncrement{});
  });
  __syncthreads();
  ForEachIndexInGrid(kSpreadCells, [&](int cell) {
    deep.lowest_kept_bins[cell] =
        deep.grid.LowestKeptBin(cell, deep.grid.FillLevel(deep.plan.enough_extrema));
  });
  // The host learns from this count whether either search has overflowed the lists.
  if (threadIdx.x == 0)
    counters.candidate_count = Max(counters.candidate_count, deep.candidate_count);
}

// Appends the faint extrema that their cells keep.
// Split: a thread per faint extremum.
__global__ void AppendChosenFaintExtrema(const TIEPOINT_GRID_CONSTANT ScaleSpace space,
                                         SiftDeviceLists lists) {
  const DeepSearchState& deep = *lists.deep_search;
  ForEachIndexInGrid(deep.faint_count, [&](int i) {
    const ScaleSpaceExtremum extremum = lists.extrema_by_score_bin[i];
    if (SalienceBinOf(space, extremum) >= deep.lowest_kept_bins[SpreadCellOf(space, extremum)])
      AppendExtremum(lists, extremum);
  });
}

}  // namespace

void LaunchDeepSearch(const ScaleSpace& space, const DetectionThresholds& thresholds,
                      const SiftDeviceLists& lists, const gpu::CudaStream& stream) {
  constexpr int kBlocks = kDeepSearchGridBlocks;
  constexpr int kThreads = kDeepSearchThreadsPerBlock;
  DeepSearchState* deep = lists.deep_search;
  stream.Zero(deep, 1);
  MeasureTilesOfPoorImage<<<kBlocks, kThreads, 0, stream.get()>>>(space, lists);
  MakeDeepSearchPlan<<<1, 1, 0, stream.get()>>>(space, lists);
  LaunchCandidateSearch(space, SearchDepth::kDeep, lists,
                        {.count = &deep->candidate_count, .is_wanted = &deep->plan.enough_extrema},
                        stream.get());
  RefineDeepCandidates<<<kBlocks, kThreads, 0, stream.get()>>>(space, thresholds, lists);
  ChooseFaintExtrema<<<1, kThreads, 0, stream.get()>>>(space, lists);
  AppendChosenFaintExtrema<<<kBlocks, kThreads, 0, stream.get()>>>(space, lists);
}

}  // namespace tiepoint::sift
