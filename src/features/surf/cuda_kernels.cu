// CUDA's entries to gpu_steps.h.

#include "features/cuda_rank.cuh"
#include "features/surf/cuda.h"
#include "features/surf/gpu_grids.h"
#include "features/surf/gpu_steps.h"

namespace tiepoint::surf {
namespace {

__device__ int GlobalColumn() { return blockIdx.x * kGroupThreads + threadIdx.x; }
__device__ int BlockColumn() { return blockIdx.x * kBlockColumns + threadIdx.x % kBlockColumns; }
__device__ int BlockRow() { return blockIdx.y * kBlockRows + threadIdx.x / kBlockColumns; }

// Split: a thread per column of a few rows. Bound: memory latency.
__global__ void ConvertToGreys(ImageView image, WorkingSize working, std::uint16_t* greys) {
  ForEachGreyOfColumn(
      image, working, GlobalColumn(), blockIdx.y * kGreyRows,
      [&](int y, float grey) { greys[y * working.width + GlobalColumn()] = ToWholeGrey(grey); });
}

__global__ void SumRows(Integral image, const std::uint16_t* greys) {
  __shared__ RowScratch scratch;
  SumAlongRow(greys, image, blockIdx.x, threadIdx.x, &scratch);
}

__global__ void SumBands(Integral image, std::uint32_t* band_sums) {
  SumBand(image, GlobalColumn(), blockIdx.y, band_sums);
}

__global__ void SumColumns(Integral image, const std::uint32_t* band_sums) {
  SumDownBand(image, GlobalColumn(), blockIdx.y, band_sums);
}

__global__ void Respond(Integral image, Octave octave, Octave finer, const float* finer_responses,
                        float* responses) {
  StoreResponses(image, octave, finer, BlockColumn(), blockIdx.y, threadIdx.x, finer_responses,
                 responses);
}

__global__ void FindPeaks(const __grid_constant__ Plan plan, Octave octave, const float* responses,
                          float threshold, Lists lists) {
  for (int layer = 1; layer + 1 < octave.layers; ++layer) {
    Peak peak;
    if (PeakAt(plan.integral, octave, BlockColumn(), BlockRow(), layer, responses, threshold,
               &peak) &&
        lists.framing.Allows(plan.ToKeypoint(peak, 0))) {
      OfferForRanking(lists, peak);
    }
  }
}

__global__ void Describe(const __grid_constant__ Plan plan, bool upright, Lists lists) {
  __shared__ DescribeScratch scratch;
  const int index = blockIdx.x;
  if (index + threadIdx.x == 0) lists.counters->features = lists.counters->ranked;
  if (index >= lists.counters->ranked) return;
  const Peak peak = lists.ranked[index];
  float angle = 0;
  DescribeInGroup(plan.integral, peak, upright, lists.framing.upright_angle, threadIdx.x, &scratch,
                  &angle, reinterpret_cast<std::int8_t*>(lists.descriptors + index));
  if (threadIdx.x == 0) lists.keypoints[index] = plan.ToKeypoint(peak, angle);
}

dim3 Grid(int columns, int group_columns, int rows, int group_rows) {
  return dim3(DivideRoundingUp(columns, group_columns), DivideRoundingUp(rows, group_rows));
}

}  // namespace

void LaunchSurf(const ImageView& image, const Plan& plan, const FeatureOptions& options,
                const Lists& lists, cudaStream_t stream) {
  const auto launch = [&](auto kernel, dim3 grid, const auto&... arguments) {
    kernel<<<grid, kGroupThreads, 0, stream>>>(arguments...);
  };
  const auto as_grid = [](Groups groups) { return dim3(groups[0], groups[1]); };
  const Integral& integral = plan.integral;
  launch(ConvertToGreys, Grid(integral.width, kGroupThreads, integral.height, kGreyRows), image,
         plan.working, lists.greys);
  launch(SumRows, integral.height, integral, lists.greys);
  const dim3 bands = as_grid(BandGroups(plan));
  launch(SumBands, bands, integral, lists.band_sums);
  launch(SumColumns, bands, integral, lists.band_sums);
  for (const Octave& octave : plan.Octaves()) {
    float* responses = lists.responses[octave.index % 2];
    launch(Respond, as_grid(ResponseGroups(octave)), integral, octave, plan.Finer(octave),
           lists.responses[1 - octave.index % 2], responses);
    launch(FindPeaks, as_grid(SearchGroups(octave)), plan, octave, responses,
           static_cast<float>(options.hessian_threshold), lists);
  }
  LaunchRanking(lists, stream);
  launch(Describe, lists.max_features, plan, options.upright, lists);
}

}  // namespace tiepoint::surf
