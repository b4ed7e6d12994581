// SIFT's detection on CUDA; detect_math.h has the formulas. One kernel streams through the pyramid
// and lists the candidates, and a second refines them.

#include "features/cuda_rank.cuh"
#include "features/sift/cuda.h"
#include "gpu/cuda_kernel.cuh"
#include "gpu/cuda_warp.cuh"

namespace tiepoint::sift {
namespace {

using gpu::kFullWarpMask;
using gpu::kWarpSize;

constexpr int kDetectionWarpsPerBlock = 8;
// The number of columns that a warp searches. Its first and last lanes only supply neighbours.
constexpr int kSearchColumnsPerWarp = kWarpSize - 2;
// The number of rows that a warp searches. With two rows of halo, they make a whole number of
// batches.
constexpr int kSearchRowsPerWarp = 30;
// The number of rows that are loaded together, so that enough reads overlap.
constexpr int kSearchRowsLoadedTogether = 4;
// The number of difference levels that a warp searches at once.
constexpr int kDogLevelsPerWarp = 3;
constexpr int kRefinementGridBlocks = 1024;
constexpr int kRefinementThreadsPerBlock = 128;

// A sample's difference of Gaussians, with the highest and lowest of the nine differences around it
// in its row: three columns of three levels.
struct DogRowExtremes {
  float centre;
  float highest;
  float lowest;
};

__device__ __forceinline__ float Max3(float a, float b, float c) { return fmaxf(fmaxf(a, b), c); }
__device__ __forceinline__ float Min3(float a, float b, float c) { return fminf(fminf(a, b), c); }

// Returns the summary of a lane's sample from its four Gaussian levels. The adjacent lanes supply
// the adjacent columns.
__device__ __forceinline__ DogRowExtremes DogRowExtremesOfLane(const float* gaussians) {
  const float finer = gaussians[1] - gaussians[0];
  const float centre = gaussians[2] - gaussians[1];
  const float coarser = gaussians[3] - gaussians[2];
  const float high = Max3(finer, centre, coarser);
  const float low = Min3(finer, centre, coarser);
  return {
      centre,
      Max3(__shfl_up_sync(kFullWarpMask, high, 1), high, __shfl_down_sync(kFullWarpMask, high, 1)),
      Min3(__shfl_up_sync(kFullWarpMask, low, 1), low, __shfl_down_sync(kFullWarpMask, low, 1))};
}

__host__ __device__ int SearchBlocksAcrossOctave(const ImagePlaneLayout& layout) {
  return DivideRoundingUp(layout.width - 2, kDetectionWarpsPerBlock * kSearchColumnsPerWarp);
}

// Returns the number of blocks with which FindCandidates() searches an octave.
__host__ __device__ int SearchBlocksInOctave(const ImagePlaneLayout& layout) {
  return SearchBlocksAcrossOctave(layout) * DivideRoundingUp(layout.height - 2, kSearchRowsPerWarp);
}

// Lists the samples that pass `threshold` and are a maximum or a minimum among their 26 neighbours.
// Ties pass too, and RefineExtremum() breaks them.
// Split: a warp walks down a strip of 30 columns, with a lane of halo on each side, through three
//   levels at once. blockIdx.x runs through the octaves, and blockIdx.y picks the three levels.
// Bound: memory bandwidth, six levels read once.
__global__ void __launch_bounds__(kDetectionWarpsPerBlock* kWarpSize)
    FindCandidates(const TIEPOINT_GRID_CONSTANT ScaleSpace space, float threshold,
                   SiftDeviceLists lists, CandidateSearchCounters counters) {
  if (counters.is_wanted != nullptr && *counters.is_wanted == 0) return;
  int octave = 0;
  int block = blockIdx.x;
  while (block >= SearchBlocksInOctave(space.octaves[octave]))
    block -= SearchBlocksInOctave(space.octaves[octave++]);
  const ImagePlaneLayout layout = space.octaves[octave];
  const int left =
      (block % SearchBlocksAcrossOctave(layout) * kDetectionWarpsPerBlock + gpu::WarpIndex()) *
      kSearchColumnsPerWarp;
  if (left >= layout.width - 2) return;
  const int x = left + gpu::LaneIndex();
  const bool is_searched_column =
      gpu::LaneIndex() > 0 && gpu::LaneIndex() <= kSearchColumnsPerWarp && x < layout.width - 1;
  const int top = block / SearchBlocksAcrossOctave(layout) * kSearchRowsPerWarp;
  const int first_level = 1 + blockIdx.y * kDogLevelsPerWarp;

  const float* columns[kDogLevelsPerWarp + 3];
#pragma unroll
  for (int i = 0; i < kDogLevelsPerWarp + 3; ++i) {
    const int level = Min(first_level - 1 + i, space.searched_levels_per_octave + 2);
    columns[i] = space.Level(octave, level).data + Min(x, layout.width - 1);
  }

  DogRowExtremes above[kDogLevelsPerWarp] = {};
  DogRowExtremes middle[kDogLevelsPerWarp] = {};
  for (int batch = top; batch < Min(top + kSearchRowsPerWarp + 2, layout.height);
       batch += kSearchRowsLoadedTogether) {
    float gaussians[kSearchRowsLoadedTogether][kDogLevelsPerWarp + 3];
#pragma unroll
    for (int row = 0; row < kSearchRowsLoadedTogether; ++row) {
      const std::size_t at = std::size_t(Min(batch + row, layout.height - 1)) * layout.pitch;
#pragma unroll
      for (int i = 0; i < kDogLevelsPerWarp + 3; ++i) gaussians[row][i] = __ldg(columns[i] + at);
    }
#pragma unroll
    for (int row = 0; row < kSearchRowsLoadedTogether; ++row) {
      const int y = batch + row - 1;
#pragma unroll
      for (int i = 0; i < kDogLevelsPerWarp; ++i) {
        const DogRowExtremes below = DogRowExtremesOfLane(gaussians[row] + i);
        const float value = middle[i].centre;
        const float highest = Max3(above[i].highest, middle[i].highest, below.highest);
        const float lowest = Min3(above[i].lowest, middle[i].lowest, below.lowest);
        if ((value >= highest || value <= lowest) && fabsf(value) >= threshold &&
            is_searched_column && y > top && y < layout.height - 1 &&
            first_level + i <= space.searched_levels_per_octave) {
          const int slot = atomicAdd(counters.count, 1);
          if (slot < lists.extremum_capacity) {
            lists.candidates[slot] = ExtremumCandidate::At(x, y, octave, first_level + i);
          }
        }
        above[i] = middle[i];
        middle[i] = below;
      }
    }
  }
}

// Refines the candidates, and appends those that pass the tests and the mask to the extrema.
// Split: a thread per candidate.
// Bound: the latency of scattered reads.
__global__ void __launch_bounds__(kRefinementThreadsPerBlock)
    RefineCandidates(const TIEPOINT_GRID_CONSTANT ScaleSpace space, DetectionThresholds thresholds,
                     SiftDeviceLists lists) {
  const int count = Min(lists.counters->candidate_count, lists.extremum_capacity);
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    ScaleSpaceExtremum extremum;
    if (RefineVisibleCandidate(space, thresholds, lists, i, extremum))
      AppendExtremum(lists, extremum);
  }
}

}  // namespace

void LaunchCandidateSearch(const ScaleSpace& space, const DetectionThresholds& thresholds,
                           const SiftDeviceLists& lists, CandidateSearchCounters counters,
                           cudaStream_t stream) {
  dim3 grid(0, DivideRoundingUp(space.searched_levels_per_octave, kDogLevelsPerWarp));
  for (int octave = 0; octave < space.octave_count; ++octave)
    grid.x += SearchBlocksInOctave(space.octaves[octave]);
  FindCandidates<<<grid, kDetectionWarpsPerBlock * kWarpSize, 0, stream>>>(
      space, thresholds.min_sample_contrast, lists, counters);
}

void LaunchExtremumDetection(const ScaleSpace& space, const FeatureOptions& options,
                             const SiftDeviceLists& lists, const gpu::CudaStream& stream) {
  const DetectionThresholds thresholds(options, kStandardPeakThreshold);
  LaunchCandidateSearch(space, thresholds, lists, {.count = &lists.counters->candidate_count},
                        stream.get());
  RefineCandidates<<<kRefinementGridBlocks, kRefinementThreadsPerBlock, 0, stream.get()>>>(
      space, thresholds, lists);
  if (!options.peak_threshold)
    LaunchDeepSearch(space, DetectionThresholds(options, kDeepPeakThreshold), lists, stream);
  LaunchExtremumRanking(lists, stream.get());
}

}  // namespace tiepoint::sift
