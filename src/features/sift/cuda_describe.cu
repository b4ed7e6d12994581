// SIFT's orientations and descriptors on CUDA; vote_math.h has the formulas. Threads add their
// pixels' votes to histograms in shared memory.

#include "features/sift/cuda.h"
#include "gpu/cuda_kernel.cuh"
#include "gpu/cuda_warp.cuh"

namespace tiepoint::sift {
namespace {

using gpu::kWarpSize;
using gpu::LaneIndex;
using gpu::WarpIndex;

constexpr int kDescriptionWarpsPerBlock = 4;
constexpr int kDescriptionThreadsPerBlock = kDescriptionWarpsPerBlock * kWarpSize;
constexpr int kFeaturePrefixSumThreads = 1024;

// Waits for all threads of a team, which is the kTeam threads that share a histogram: a warp or the
// whole block.
template <int kTeam>
__device__ __forceinline__ void SyncWarpOrBlock() {
  if constexpr (kTeam == kWarpSize) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

// A histogram in shared memory, with kCopiesPerBin sums in fixed point for each bin.
template <int kBins>
class SharedMemoryHistogram {
 public:
  template <int kTeam>
  __device__ void Clear() {
    for (int i = threadIdx.x % kTeam; i < kBins; i += kTeam) counts_[i] = {};
    SyncWarpOrBlock<kTeam>();
  }

  __device__ void Add(int bin, float weight) {
    atomicAdd(reinterpret_cast<unsigned*>(counts_ + bin) + LaneIndex() % kCopiesPerBin,
              __float2uint_rn(weight * kFixedPointOne));
  }

  __device__ float Read(int bin) const {
    const uint4 copies = counts_[bin];
    return (copies.x + copies.y + copies.z + copies.w) / kFixedPointOne;
  }

 private:
  uint4 counts_[kBins];
};

// Calls `work(x, y)` for each pixel of the window, with the team's threads running along the rows,
// and then waits for the team.
template <int kTeam, class Work>
__device__ __forceinline__ void ForEachPixel(const PixelWindow& window, const Work& work) {
  const int width = window.right - window.left + 1;
  const int count = width * (window.bottom - window.top + 1);
  const float per_width = 1.0f / width;
  for (int i = threadIdx.x % kTeam; i < count; i += kTeam) {
    const int row = static_cast<int>((i + 0.5f) * per_width);
    work(window.left + i - row * width, window.top + row);
  }
  SyncWarpOrBlock<kTeam>();
}

// Finds the orientations of each ranked extremum.
// Split: a warp per extremum.
// Bound: the latency of scattered reads.
__global__ void __launch_bounds__(kDescriptionThreadsPerBlock)
    Orient(const TIEPOINT_GRID_CONSTANT ScaleSpace space, SiftDeviceLists lists) {
  __shared__ SharedMemoryHistogram<kOrientationBins + 1> all_votes[kDescriptionWarpsPerBlock];
  __shared__ float all_sums[kDescriptionWarpsPerBlock][2][kOrientationBins];
  const int index = blockIdx.x * kDescriptionWarpsPerBlock + WarpIndex();
  if (index >= lists.counters->ranked_extremum_count) return;
  auto& votes = all_votes[WarpIndex()];
  float* histogram = all_sums[WarpIndex()][0];
  float* smoothed = all_sums[WarpIndex()][1];

  const ScaleSpaceExtremum extremum = lists.ranked_extrema[index];
  const ImagePlane plane = space.Level(extremum.start_sample.octave, extremum.start_sample.level);
  const OrientationWindow disc = OrientationWindowOf(extremum.sigma);
  votes.Clear<kWarpSize>();
  ForEachPixel<kWarpSize>(
      PixelWindowAround(plane, extremum, disc.window_radius_px), [&](int x, int y) {
        const OrientationVote vote = OrientationVoteOf(disc, x - extremum.x, y - extremum.y,
                                                       GradientAt(plane.Row(y), plane.pitch, x));
        votes.Add(vote.bin, vote.weight_for_bin);
        votes.Add(vote.bin + 1, vote.weight_for_next_bin);
      });
  for (int bin = LaneIndex(); bin < kOrientationBins; bin += kWarpSize) {
    histogram[bin] = votes.Read(bin) + (bin == 0 ? votes.Read(kOrientationBins) : 0);
  }
  __syncwarp();
  for (int bin = LaneIndex(); bin < kOrientationBins; bin += kWarpSize) {
    smoothed[bin] = SmoothedOrientationBin(histogram, bin);
  }
  __syncwarp();
  if (LaneIndex() == 0) lists.orientations[index] = PickDominantOrientations(smoothed);
}

// Lists a feature for each orientation of each ranked extremum, in order and up to `max_features`.
// Split: one block, with a run of extrema to each thread. A prefix sum gives each run's first slot.
__global__ void __launch_bounds__(kFeaturePrefixSumThreads)
    ListFeatures(bool upright, SiftDeviceLists lists) {
  const int count = lists.counters->ranked_extremum_count;
  const int run = DivideRoundingUp(count, kFeaturePrefixSumThreads);
  const int begin = Min<int>(threadIdx.x * run, count);
  const int end = Min(begin + run, count);
  const auto orientations_of = [&](int i) {
    return upright ? DominantOrientations{1, {lists.constraints.upright_angle, 0}}
                   : lists.orientations[i];
  };
  int own = 0;
  for (int i = begin; i < end; ++i) own += orientations_of(i).count;
  int slot = gpu::BlockExclusiveSum(own);
  for (int i = begin; i < end; ++i) {
    const DominantOrientations found = orientations_of(i);
    if (slot < lists.max_features) lists.oriented_extrema[slot] = {i, found.angles[0]};
    if (found.count == 2 && slot + 1 < lists.max_features) {
      lists.oriented_extrema[slot + 1] = {i, found.angles[1]};
    }
    slot += found.count;
  }
  if (threadIdx.x == kFeaturePrefixSumThreads - 1)
    lists.counters->feature_count = Min(slot, lists.max_features);
}

// Calls `add(cell, lower, upper)` for each of a vote's four cells, with the weights for its two
// bins.
template <class Add>
__device__ __forceinline__ void SpreadVoteOverCells(const DescriptorVote& vote, const Add& add) {
  const auto into_cell = [&](int cell, float weight) {
    add(cell, weight - weight * vote.next_bin_share, weight * vote.next_bin_share);
  };
  const float below = vote.weight * vote.next_row_share;
  const float above = vote.weight - below;
  into_cell(0, above - above * vote.next_column_share);
  into_cell(1, above * vote.next_column_share);
  into_cell(2, below - below * vote.next_column_share);
  into_cell(3, below * vote.next_column_share);
}

// Computes the keypoint and the descriptor of each listed feature.
// Split: a block per feature. Its first warp then normalises, with four elements to a lane.
// Bound: shared-memory atomics.
__global__ void __launch_bounds__(kDescriptionThreadsPerBlock)
    Describe(const TIEPOINT_GRID_CONSTANT ScaleSpace space, Normalization normalization,
             SiftDeviceLists lists) {
  __shared__ SharedMemoryHistogram<kPaddedHistogramBins> votes;
  const int index = blockIdx.x;
  if (index >= lists.counters->feature_count) return;

  const OrientedExtremum source = lists.oriented_extrema[index];
  const ScaleSpaceExtremum extremum = lists.ranked_extrema[source.ranked_extremum_index];
  const ImagePlane plane = space.Level(extremum.start_sample.octave, extremum.start_sample.level);
  const DescriptorGrid grid = DescriptorGridOf(extremum.sigma, source.angle);
  votes.Clear<kDescriptionThreadsPerBlock>();
  ForEachPixel<kDescriptionThreadsPerBlock>(
      PixelWindowAround(plane, extremum, grid.window_radius_px), [&](int x, int y) {
        if (!GridCovers(grid, x - extremum.x, y - extremum.y)) return;
        const DescriptorVote vote = DescriptorVoteOf(grid, x - extremum.x, y - extremum.y,
                                                     GradientAt(plane.Row(y), plane.pitch, x));
        SpreadVoteOverCells(vote, [&](int cell, float lower, float upper) {
          votes.Add(vote.first_bin_index + PaddedHistogramCellOffset(cell), lower);
          votes.Add(vote.first_bin_index + PaddedHistogramCellOffset(cell) + 1, upper);
        });
      });

  if (WarpIndex() != 0) return;
  std::array<float, 4> values;
  for (int i = 0; i < 4; ++i) {
    values[i] = RawDescriptorElement(4 * LaneIndex() + i, [&](int bin) { return votes.Read(bin); });
  }
  NormalizeDescriptorToBytes(
      values, normalization, [](float own) { return gpu::WarpSum(own); },
      lists.descriptors[index].data() + 4 * LaneIndex());
  if (LaneIndex() == 0) lists.keypoints[index] = ToKeypoint(space, extremum, source.angle);
}

}  // namespace

void LaunchOrientationAndDescription(const ScaleSpace& space, const FeatureOptions& options,
                                     const SiftDeviceLists& lists, cudaStream_t stream) {
  const int blocks = DivideRoundingUp(lists.max_features, kDescriptionWarpsPerBlock);
  if (!options.upright) Orient<<<blocks, kDescriptionThreadsPerBlock, 0, stream>>>(space, lists);
  ListFeatures<<<1, kFeaturePrefixSumThreads, 0, stream>>>(options.upright, lists);
  Describe<<<lists.max_features, kDescriptionThreadsPerBlock, 0, stream>>>(
      space, options.normalization, lists);
}

}  // namespace tiepoint::sift
