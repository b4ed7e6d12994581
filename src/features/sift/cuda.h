#pragma once

// The steps of SIFT on CUDA. Each function only queues kernels: counts stay on the device, and
// nothing waits. Atomics only fill lists that are then sorted, or add integers, so their order
// never changes a result.

#include <memory>
#include <span>

#include "features/cuda_extractor.h"
#include "features/sift/deep_search.h"
#include "features/sift/describe_math.h"
#include "gpu/cuda.h"

namespace tiepoint::sift {

// What the kernels of a deep search hand on to each other. It is zeroed before each image.
struct DeepSearchState {
  TileHistograms tiles;
  DeepSearchPlan plan;
  int candidate_count;
  int faint_count;
  SpreadGrid grid;
  // The value of SpreadGrid::LowestKeptBin() for each cell.
  std::array<int, kSpreadCells> lowest_kept_bins;
};

// Marks the samples that may be an extremum within their own level of the difference of Gaussians.
// The blurs find these while they hold the pixels anyway, so that the search for candidates need
// not read the whole pyramid again.
//
// There is a byte for every four floats of the pyramid, of which those of the searched levels are
// used. Bit i marks the i-th sample if it reaches the standard threshold, and bit 4 + i if it
// reaches the deep one. A blur does not see beyond its tile, so a few more samples are marked.
struct LevelExtremumMarks {
  static constexpr int kSamplesPerByte = 4;

  // Returns the byte of the sample that lies where `gaussian` does in its level.
  TIEPOINT_INLINE std::uint8_t* ByteOf(const ScaleSpace& space, const float* gaussian) const {
    return bytes + (gaussian - space.storage) / kSamplesPerByte;
  }

  std::uint8_t* bytes = nullptr;
  float standard_threshold = 0;
  // This is no higher than the standard one.
  float deep_threshold = 0;
};

enum class SearchDepth : std::uint8_t { kStandard, kDeep };

// Pointers to all the lists that SIFT's kernels use, in device memory.
struct SiftDeviceLists : DeviceFeatureLists<ScaleSpaceExtremum, SiftDescriptor> {
  // The samples that await refinement, with room for `extremum_capacity`.
  ExtremumCandidate* candidates;
  // The orientations of each ranked extremum, with room for `max_features`.
  DominantOrientations* orientations;
  // The extremum and the angle of each feature, with room for `max_features`.
  OrientedExtremum* oriented_extrema;
  DeepSearchState* deep_search;
  LevelExtremumMarks marks;
};

// The counters, in device memory, of one search for candidates.
struct CandidateSearchCounters {
  // The number of candidates, which starts at zero and may go past the list's capacity.
  int* count;
  // If this is not null, nothing is searched while it points to zero.
  const int* is_wanted = nullptr;
};

// Refines one of `lists.candidates`, and returns whether it passes the tests and the mask.
TIEPOINT_INLINE bool RefineVisibleCandidate(const ScaleSpace& space,
                                            const DetectionThresholds& thresholds,
                                            const SiftDeviceLists& lists, int index,
                                            ScaleSpaceExtremum& extremum) {
  const ExtremumCandidate candidate = lists.candidates[index];
  const auto row_of = [&](int level, int y) { return space.Level(candidate.octave, level).Row(y); };
  return RefineExtremum(space, row_of, thresholds, candidate, extremum) &&
         lists.constraints.MaskAllows(ToKeypoint(space, extremum, 0));
}

// Queues the kernels that build the pyramid of `image`, which points into device memory, and fill
// `marks`. The levels that no later octave needs are made on `side`, for which `stream` waits at
// the end.
void LaunchPyramid(const ImageView& image, const ScaleSpace& space,
                   std::span<const SymmetricBlurKernel> taps, const LevelExtremumMarks& marks,
                   const gpu::CudaStream& stream, const gpu::CudaStream& side);

// Queues the kernel that fills `lists.candidates`.
void LaunchCandidateSearch(const ScaleSpace& space, SearchDepth depth, const SiftDeviceLists& lists,
                           CandidateSearchCounters counters, cudaStream_t stream);

// Queues the kernels that append the extrema of a deep search to `lists.extrema`, if those are few.
void LaunchDeepSearch(const ScaleSpace& space, const DetectionThresholds& thresholds,
                      const SiftDeviceLists& lists, const gpu::CudaStream& stream);

// Queues the kernels that fill `lists.ranked_extrema` with the highest extrema, in order.
void LaunchExtremumDetection(const ScaleSpace& space, const FeatureOptions& options,
                             const SiftDeviceLists& lists, const gpu::CudaStream& stream);

// Queues the kernels that fill `lists.keypoints` and `lists.descriptors` from
// `lists.ranked_extrema`.
void LaunchOrientationAndDescription(const ScaleSpace& space, const FeatureOptions& options,
                                     const SiftDeviceLists& lists, cudaStream_t stream);

std::unique_ptr<Extractor> MakeCudaExtractor(const FeatureOptions& options, int device,
                                             int threads);

}  // namespace tiepoint::sift
