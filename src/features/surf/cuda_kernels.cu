// SURF's CUDA kernels. Most only pass their thread's indices to a function of gpu_steps.h, which
// OpenCL shares and which says how the work is split.

#include "features/cuda_rank.cuh"
#include "features/surf/cuda.h"
#include "features/surf/gpu_grids.h"
#include "features/surf/gpu_steps.h"
#include "gpu/cuda_kernel.cuh"

namespace tiepoint::surf {
namespace {

__device__ int PixelColumnOfThread() { return blockIdx.x * kSurfThreadsPerGroup + threadIdx.x; }
__device__ int SampleColumnOfThread() {
  return blockIdx.x * kSampleColumnsPerGroup + threadIdx.x % kSampleColumnsPerGroup;
}
__device__ int SampleRowOfThread() {
  return blockIdx.y * kSampleRowsPerGroup + threadIdx.x / kSampleColumnsPerGroup;
}

// Converts the uploaded pixels to the working image.
// Split: a thread per column of kGreyConversionRowsPerThread rows.
// Bound: memory latency.
__global__ void ConvertToGreys(ImageView image, WorkingImageSize working, std::uint16_t* greys) {
  ForEachGreyOfColumn(image, working, PixelColumnOfThread(),
                      blockIdx.y * kGreyConversionRowsPerThread, [&](int y, float grey) {
                        greys[y * working.width + PixelColumnOfThread()] = ToIntegerGrey(grey);
                      });
}

__global__ void IntegrateRows(IntegralImage image, const std::uint16_t* greys) {
  __shared__ RowPrefixSumScratch scratch;
  IntegrateAlongRow(greys, image, blockIdx.x, threadIdx.x, &scratch);
}

__global__ void SumColumnsPerBand(IntegralImage image, std::uint32_t* column_sums_per_band) {
  SumColumnOverBand(image, PixelColumnOfThread(), blockIdx.y, column_sums_per_band);
}

__global__ void IntegrateColumns(IntegralImage image, const std::uint32_t* column_sums_per_band) {
  IntegrateColumnOverBand(image, PixelColumnOfThread(), blockIdx.y, column_sums_per_band);
}

__global__ void ComputeResponses(IntegralImage image, SurfOctave octave, SurfOctave finer,
                                 const float* finer_responses, float* responses) {
  ComputeOctaveResponses(image, octave, finer, SampleColumnOfThread(), blockIdx.y, threadIdx.x,
                         finer_responses, responses);
}

__global__ void FindPeaks(const TIEPOINT_GRID_CONSTANT SurfPyramidLayout layout, SurfOctave octave,
                          const float* responses, float threshold, SurfDeviceLists lists) {
  for (int layer = 1; layer + 1 < octave.layer_count; ++layer) {
    HessianPeak peak;
    if (DetectPeakAtSample(layout.integral, octave, SampleColumnOfThread(), SampleRowOfThread(),
                           layer, responses, threshold, &peak) &&
        lists.constraints.MaskAllows(layout.ToKeypoint(peak, 0))) {
      AppendExtremum(lists, peak);
    }
  }
}

__global__ void Describe(const TIEPOINT_GRID_CONSTANT SurfPyramidLayout layout, bool upright,
                         SurfDeviceLists lists) {
  __shared__ PeakDescriptionScratch scratch;
  const int index = blockIdx.x;
  // Each peak gives exactly one feature, and the grid's first thread records their number.
  if (index + threadIdx.x == 0)
    lists.counters->feature_count = lists.counters->ranked_extremum_count;
  if (index >= lists.counters->ranked_extremum_count) return;
  const HessianPeak peak = lists.ranked_extrema[index];
  float angle = 0;
  DescribePeakInWorkGroup(layout.integral, peak, upright, lists.constraints.upright_angle,
                          threadIdx.x, &scratch, &angle,
                          reinterpret_cast<std::int8_t*>(lists.descriptors + index));
  if (threadIdx.x == 0) lists.keypoints[index] = layout.ToKeypoint(peak, angle);
}

dim3 KernelGridCovering(int columns, int group_columns, int rows, int group_rows) {
  return dim3(DivideRoundingUp(columns, group_columns), DivideRoundingUp(rows, group_rows));
}

}  // namespace

void LaunchSurf(const ImageView& image, const SurfPyramidLayout& layout,
                const FeatureOptions& options, const SurfDeviceLists& lists, cudaStream_t stream) {
  const auto launch = [&](auto kernel, dim3 grid, const auto&... arguments) {
    kernel<<<grid, kSurfThreadsPerGroup, 0, stream>>>(arguments...);
  };
  const auto as_grid = [](KernelGridSize groups) { return dim3(groups[0], groups[1]); };
  const IntegralImage& integral = layout.integral;
  launch(ConvertToGreys,
         KernelGridCovering(integral.width, kSurfThreadsPerGroup, integral.height,
                            kGreyConversionRowsPerThread),
         image, layout.working_size, lists.grey_image);
  launch(IntegrateRows, integral.height, integral, lists.grey_image);
  const dim3 bands = as_grid(ColumnSumKernelGrid(layout));
  launch(SumColumnsPerBand, bands, integral, lists.column_sums_per_band);
  launch(IntegrateColumns, bands, integral, lists.column_sums_per_band);
  for (const SurfOctave& octave : layout.Octaves()) {
    float* responses = lists.hessian_responses[octave.index % 2];
    launch(ComputeResponses, as_grid(HessianResponseKernelGrid(octave)), integral, octave,
           layout.FinerOctave(octave), lists.hessian_responses[1 - octave.index % 2], responses);
    launch(FindPeaks, as_grid(PeakSearchKernelGrid(octave)), layout, octave, responses,
           static_cast<float>(options.hessian_threshold), lists);
  }
  LaunchExtremumRanking(lists, stream);
  launch(Describe, lists.max_features, layout, options.upright, lists);
}

}  // namespace tiepoint::surf
