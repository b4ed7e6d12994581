#pragma once

// The guided search on CUDA. A query's band holds few of the targets (see guide_band.h), so it
// multiplies only those, and needs no tensor cores.
//
// Both sets of a pair are first sorted by the angle of their epipolar planes, and cut into buckets.
// A warp then takes a bucket of queries. Their bands nearly coincide, so its lanes read the same
// few buckets of targets. The order decides only how many targets are tested, and never a result.

#include "base/guide.h"
#include "matching/cuda_search.h"
#include "matching/guide_math.h"

namespace tiepoint {

constexpr int kFeaturesPerCudaBucket = 32;

// A feature in the order of the angles. One that is in no band has a tolerance of minus infinity.
struct alignas(16) AngleSortedFeature {
  EpipolarBandTerms terms;
  // The feature's index in its set, or -1 for the padding of the last bucket.
  int index;
};

// A bucket's bounds: a query whose own reach is r has none of the bucket's features in its band if
// the product of its vector with (x, y) exceeds r + `reach` in size.
struct alignas(16) AngleBucketBounds {
  float x;
  float y;
  float reach;
};

// A guided DescriptorSetPair as the kernels see it. Its rows in the batch are those of the first
// set and then those of the second, each padded to whole buckets.
struct DeviceGuidedPair : DeviceDescriptorSetPair {
  TIEPOINT_INLINE static int RowsOf(const DeviceDescriptorSet& set) {
    return RoundUp(set.count, kFeaturesPerCudaBucket);
  }

  Guide guide;
};

// The guided pairs of one launch, with the memory that its kernels work in.
struct DeviceGuidedBatch {
  const DeviceGuidedPair* pairs;
  int pair_count;
  // The number of features in the largest set.
  int max_set_size;
  bool cross_check;
  const std::int32_t* runner_up_limit_by_best_dot;

  // These have an element for each row, and for each bucket of rows.
  AngleSortedFeature* sorted_features;
  AngleBucketBounds* bucket_bounds;
  // The match of each feature of a first set, by its index from the pair's first row on. One that
  // has none has a `best_dot` of 0.
  ScoredMatch* forward_matches;

  // The matches, in pinned memory. A pair's begin at its first row.
  ScoredMatch* results;
  // The number of each pair's matches, in device memory.
  int* match_count_per_pair;
};

// Starts the kernels that fill `results` and `match_count_per_pair`.
void LaunchGuidedSearch(const DeviceGuidedBatch& batch, cudaStream_t stream);

}  // namespace tiepoint
