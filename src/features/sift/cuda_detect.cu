// SIFT's detection on CUDA; detect_math.h has the formulas. One kernel lists the candidates among
// the samples that the blurs have marked, and a second refines them.

#include "features/cuda_rank.cuh"
#include "features/sift/cuda.h"
#include "gpu/cuda_kernel.cuh"
#include "gpu/cuda_warp.cuh"

namespace tiepoint::sift {
namespace {

using gpu::kWarpSize;

constexpr int kSearchThreadsPerBlock = 256;
// A thread reads the marks of this many samples at once. Every row has a whole number of them.
constexpr int kSamplesPerMarkWord = sizeof(std::uint64_t) * LevelExtremumMarks::kSamplesPerByte;
static_assert(kRowAlignmentFloats % kSamplesPerMarkWord == 0);
// A warp takes this many words for each of its lanes, so that it finds marks enough to occupy them.
constexpr int kMarkWordsPerThread = 2;
constexpr int kMarkWordsPerBlock = kMarkWordsPerThread * kSearchThreadsPerBlock;
constexpr int kRefinementGridBlocks = 1024;
constexpr int kRefinementThreadsPerBlock = 128;

// Returns the number of blocks with which FindCandidates() searches one level of an octave.
__host__ __device__ int SearchBlocksInLevel(const ImagePlaneLayout& layout) {
  return DivideRoundingUp(static_cast<int>(layout.size() / kSamplesPerMarkWord),
                          kMarkWordsPerBlock);
}

// Returns a word's marks for one depth, with bit i for its i-th sample.
__device__ __forceinline__ unsigned MarksOfWord(uint2 word, SearchDepth depth) {
  const auto pack = [&](unsigned bytes) {
    const unsigned nibbles = bytes >> (depth == SearchDepth::kDeep ? 4 : 0) & 0x0F0F0F0F;
    return __byte_perm(nibbles | nibbles >> 4, 0, 0x4420);
  };
  return pack(word.x) | pack(word.y) << 16;
}

// Returns whether a marked sample is a candidate.
__device__ __forceinline__ bool IsCandidate(const ScaleSpace& space, int octave, int level, int x,
                                            int y) {
  const ImagePlaneLayout& layout = space.octaves[octave];
  if (x < 1 || y < 1 || x > layout.width - 2 || y > layout.height - 2) return false;
  const auto row_of = [&](int gaussian, int row) { return space.Level(octave, gaussian).Row(row); };
  float gaussians[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) gaussians[i] = __ldg(row_of(level - 1 + i, y) + x);
  if (IsExceededInAdjacentLevel(gaussians)) return false;
  return IsCentreAnExtremum(ReadDogNeighbourhood(row_of, level, x, y));
}

// Lists the marked samples that are a maximum or a minimum among their 26 neighbours.
// Split: a warp takes a run of words. Its lanes queue their marked samples in shared memory, and
//   test them whenever there is one for each lane. blockIdx.x runs through the octaves, and
//   blockIdx.y picks the level.
// Bound: the latency of scattered reads.
__global__ void __launch_bounds__(kSearchThreadsPerBlock)
    FindCandidates(const TIEPOINT_GRID_CONSTANT ScaleSpace space, SearchDepth depth,
                   SiftDeviceLists lists, CandidateSearchCounters counters) {
  __shared__ unsigned queues[kSearchThreadsPerBlock / kWarpSize][2 * kWarpSize];
  if (counters.is_wanted != nullptr && *counters.is_wanted == 0) return;
  int octave = 0;
  int block = blockIdx.x;
  while (block >= SearchBlocksInLevel(space.octaves[octave]))
    block -= SearchBlocksInLevel(space.octaves[octave++]);
  const int level = 1 + blockIdx.y;
  const ImagePlane plane = space.Level(octave, level);
  const auto* words = reinterpret_cast<const uint2*>(lists.marks.ByteOf(space, plane.data));
  const int word_count = static_cast<int>(space.octaves[octave].size() / kSamplesPerMarkWord);
  const int first_word = block * kMarkWordsPerBlock +
                         gpu::WarpIndex() * kMarkWordsPerThread * kWarpSize + gpu::LaneIndex();
  unsigned marks[kMarkWordsPerThread];
#pragma unroll
  for (int i = 0; i < kMarkWordsPerThread; ++i) {
    const int word = first_word + i * kWarpSize;
    marks[i] = word < word_count ? MarksOfWord(__ldg(words + word), depth) : 0;
  }

  unsigned* const queue = queues[gpu::WarpIndex()];
  int queued = 0;
  bool has_more = true;
  while (has_more || queued > 0) {
    // Each lane takes its next marked sample, if it has one left.
    constexpr unsigned kNoSample = ~0U;
    unsigned sample = kNoSample;
#pragma unroll
    for (int i = 0; i < kMarkWordsPerThread; ++i) {
      if (sample != kNoSample || marks[i] == 0) continue;
      sample = unsigned(first_word + i * kWarpSize) * kSamplesPerMarkWord + __ffs(marks[i]) - 1;
      marks[i] &= marks[i] - 1;
    }
    const unsigned takers = __ballot_sync(gpu::kFullWarpMask, sample != kNoSample);
    if (sample != kNoSample)
      queue[queued + __popc(takers & ((1U << gpu::LaneIndex()) - 1))] = sample;
    queued += __popc(takers);
    has_more = takers != 0;
    __syncwarp();
    if (has_more && queued < kWarpSize) continue;

    if (gpu::LaneIndex() < queued) {
      sample = queue[queued - 1 - gpu::LaneIndex()];
      const int x = sample % plane.pitch;
      const int y = sample / plane.pitch;
      if (IsCandidate(space, octave, level, x, y)) {
        const int slot = atomicAdd(counters.count, 1);
        if (slot < lists.extremum_capacity)
          lists.candidates[slot] = ExtremumCandidate::At(x, y, octave, level);
      }
    }
    queued = Max(queued - kWarpSize, 0);
    __syncwarp();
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

void LaunchCandidateSearch(const ScaleSpace& space, SearchDepth depth, const SiftDeviceLists& lists,
                           CandidateSearchCounters counters, cudaStream_t stream) {
  dim3 grid(0, space.searched_levels_per_octave);
  for (int octave = 0; octave < space.octave_count; ++octave)
    grid.x += SearchBlocksInLevel(space.octaves[octave]);
  FindCandidates<<<grid, kSearchThreadsPerBlock, 0, stream>>>(space, depth, lists, counters);
}

void LaunchExtremumDetection(const ScaleSpace& space, const FeatureOptions& options,
                             const SiftDeviceLists& lists, const gpu::CudaStream& stream) {
  const DetectionThresholds thresholds(options, kStandardPeakThreshold);
  LaunchCandidateSearch(space, SearchDepth::kStandard, lists,
                        {.count = &lists.counters->candidate_count}, stream.get());
  RefineCandidates<<<kRefinementGridBlocks, kRefinementThreadsPerBlock, 0, stream.get()>>>(
      space, thresholds, lists);
  if (!options.peak_threshold)
    LaunchDeepSearch(space, DetectionThresholds(options, kDeepPeakThreshold), lists, stream);
  LaunchExtremumRanking(lists, stream.get());
}

}  // namespace tiepoint::sift
