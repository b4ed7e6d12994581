// The kernels of the guided search. See cuda_guided_search.h.

#include "matching/cuda_guided_search.h"
#include "matching/cuda_pair_view.cuh"
#include "matching/guide_band.h"
#include "matching/set_bits.h"
#include "matching/two_pass.h"

namespace tiepoint {
namespace {

using gpu::kFullWarpMask;
using gpu::kWarpSize;
using gpu::LaneIndex;

static_assert(kFeaturesPerCudaBucket == kWarpSize, "A lane has one feature of a bucket.");

constexpr int kSortThreadsPerBlock = 1024;
constexpr int kAngleBinsPerThread = 4;
constexpr int kAngleBins = kAngleBinsPerThread * kSortThreadsPerBlock;
constexpr int kGuidedSearchThreadsPerBlock = 128;

constexpr EpipolarBandTerms kTermsInNoBand{0, 0, -INFINITY};

// One of the two sets of a pair, with its share of the batch's arrays.
struct SortedSet {
  // The set is the one that holds the queries of `direction`.
  __device__ SortedSet(const DeviceGuidedBatch& batch, const DeviceGuidedPair& pair,
                       MatchDirection direction)
      : set(direction == MatchDirection::kForward ? pair.first : pair.second),
        rows(DeviceGuidedPair::RowsOf(set)) {
    const bool forward = direction == MatchDirection::kForward;
    const int first_row = pair.first_row + (forward ? 0 : DeviceGuidedPair::RowsOf(pair.first));
    features = batch.sorted_features + first_row;
    bounds = batch.bucket_bounds + first_row / kFeaturesPerCudaBucket;
  }

  DeviceDescriptorSet set;
  int rows;
  AngleSortedFeature* features;
  AngleBucketBounds* bounds;
};

__device__ __forceinline__ bool CanBeInBand(EpipolarBandTerms terms) {
  return terms.squared_angle_tolerance >= 0 && !isnan(terms.x) && !isnan(terms.y);
}

// Returns the bin of a feature's angle. The last bin is for the features that are in no band.
__device__ __forceinline__ int AngleBinOf(EpipolarBandTerms terms) {
  if (!CanBeInBand(terms)) return kAngleBins - 1;
  // Reversing a vector changes no test of the band. This rises from 0 to 2 over a half turn.
  const float pseudo_angle =
      1 - __fdividef(terms.y < 0 ? -terms.x : terms.x, fabsf(terms.x) + fabsf(terms.y));
  return Clamp(__float2int_rd(pseudo_angle * (kAngleBins / 2)), 0, kAngleBins - 2);
}

// Returns the bounds of a bucket, of which each lane has one feature. No vector is longer than 1,
// so a product with a feature's differs from that with the centre's by at most their distance. And
// the root of a sum of squared tolerances is at most the sum of their roots.
__device__ __forceinline__ AngleBucketBounds BoundsOfBucket(EpipolarBandTerms own) {
  // This is far more than the test of the bounds and that of the band can differ by in rounding.
  constexpr float kRoundingMargin = 1e-5f;
  // The features that can be in a band come first.
  const int middle_lane = __popc(__ballot_sync(kFullWarpMask, CanBeInBand(own))) / 2;
  const float x = __shfl_sync(kFullWarpMask, own.x, middle_lane);
  const float y = __shfl_sync(kFullWarpMask, own.y, middle_lane);
  const float distance = fminf(hypotf(own.x - x, own.y - y), hypotf(own.x + x, own.y + y));
  const float reach = distance + sqrtf(own.squared_angle_tolerance) + kRoundingMargin;
  // Floats that are not negative order as their bits do, and all of them above the negative ones.
  return {x, y, __int_as_float(gpu::WarpMax(__float_as_int(CanBeInBand(own) ? reach : -INFINITY)))};
}

// Sorts each set by its features' angles, with a counting sort, and bounds its buckets.
// Split: a block per set. blockIdx.y picks the pair.
// Bound: the latency of its three passes.
__global__ void __launch_bounds__(kSortThreadsPerBlock) SortByAngle(DeviceGuidedBatch batch) {
  // This first counts each bin's features, and then says where its next one goes.
  __shared__ int next_row[kAngleBins];
  const DeviceGuidedPair& pair = batch.pairs[blockIdx.y];
  const auto direction = blockIdx.x == 0 ? MatchDirection::kForward : MatchDirection::kReverse;
  const SortedSet sorted(batch, pair, direction);
  const auto terms_of = [&](int index) {
    const EpipolarBandTerms terms =
        BandTermsOfQuery(pair.guide, direction, sorted.set.points[index]);
    return CanBeInBand(terms) ? terms : EpipolarBandTerms(kTermsInNoBand);
  };
  if (blockIdx.x + threadIdx.x == 0) batch.match_count_per_pair[blockIdx.y] = 0;

  int* const own_bins = next_row + threadIdx.x * kAngleBinsPerThread;
  for (int i = 0; i < kAngleBinsPerThread; ++i) own_bins[i] = 0;
  __syncthreads();
  for (int index = threadIdx.x; index < sorted.set.count; index += kSortThreadsPerBlock)
    atomicAdd(next_row + AngleBinOf(terms_of(index)), 1);
  __syncthreads();

  int own_count = 0;
  for (int i = 0; i < kAngleBinsPerThread; ++i) own_count += own_bins[i];
  int row = gpu::BlockExclusiveSum(own_count);
  for (int i = 0; i < kAngleBinsPerThread; ++i) {
    const int count = own_bins[i];
    own_bins[i] = row;
    row += count;
  }
  __syncthreads();
  for (int index = threadIdx.x; index < sorted.rows; index += kSortThreadsPerBlock) {
    if (index < sorted.set.count) {
      const EpipolarBandTerms terms = terms_of(index);
      sorted.features[atomicAdd(next_row + AngleBinOf(terms), 1)] = {terms, index};
    } else {
      sorted.features[index] = {EpipolarBandTerms(kTermsInNoBand), -1};
    }
  }
  __syncthreads();

  for (row = threadIdx.x; row < sorted.rows; row += kSortThreadsPerBlock) {
    const AngleBucketBounds bounds = BoundsOfBucket(sorted.features[row].terms);
    if (LaneIndex() == 0) sorted.bounds[row / kFeaturesPerCudaBucket] = bounds;
  }
}

// What a warp keeps in shared memory, so that each of its lanes can read it all.
struct WarpWorkspace {
  AngleBucketBounds bounds[kWarpSize];
  // These three are of one bucket of targets.
  AngleSortedFeature features[kFeaturesPerCudaBucket];
  GuidedMatchingKeypoint points[kFeaturesPerCudaBucket];
  DescriptorInRegisters descriptors[kFeaturesPerCudaBucket];
};

// Returns a mask whose bit i is test(i). The CPU's namesake has another form, which vectorises.
template <class Test>
__device__ __forceinline__ unsigned BitMaskWhere(const Test& test) {
  unsigned mask = 0;
#pragma unroll 8
  for (int i = 0; i < kWarpSize; ++i) mask |= test(i) ? 1U << i : 0;
  return mask;
}

// Calls `visit(bucket)`, in all lanes, for each bucket that the band of any lane's query may reach.
template <class Visit>
__device__ __forceinline__ void ForEachBucketNearBands(EpipolarBandTerms query,
                                                       const SortedSet& targets,
                                                       WarpWorkspace& shared, const Visit& visit) {
  // This is NaN for a query that is in no band, and so near no bucket.
  const float query_reach = sqrtf(query.squared_angle_tolerance);
  const int bucket_count = targets.rows / kFeaturesPerCudaBucket;
  for (int first = 0; first < bucket_count; first += kWarpSize) {
    const int own = first + LaneIndex();
    __syncwarp();
    shared.bounds[LaneIndex()] =
        own < bucket_count ? targets.bounds[own] : AngleBucketBounds{0, 0, -INFINITY};
    __syncwarp();
    const unsigned near = BitMaskWhere([&](int i) {
      const AngleBucketBounds bounds = shared.bounds[i];
      return fabsf(query.x * bounds.x + query.y * bounds.y) <= query_reach + bounds.reach;
    });
    ForEachSetBit(gpu::WarpOr(near), [&](int i) { visit(first + i); });
  }
}

// Copies to shared memory the descriptors of those of the bucket's features that are `wanted`.
__device__ __forceinline__ void CopyDescriptorsOfBucket(const DeviceDescriptorSet& set,
                                                        unsigned wanted, WarpWorkspace& shared) {
  constexpr int kFeaturesPerStep = kWarpSize / kUint4sPerDescriptor;
  const int segment = LaneIndex() % kUint4sPerDescriptor;
#pragma unroll
  for (int first = 0; first < kFeaturesPerCudaBucket; first += kFeaturesPerStep) {
    const int i = first + LaneIndex() / kUint4sPerDescriptor;
    if ((wanted >> i & 1) == 0) continue;
    StartCopyOfSegment(SegmentsOf(set, shared.features[i].index) + segment,
                       &shared.descriptors[i][segment]);
  }
  AwaitCopies();
  __syncwarp();
}

// Adds four sums of their own, since each dp4a of one sum would wait for the last.
__device__ __forceinline__ int DotOf(const DescriptorInRegisters& a,
                                     const DescriptorInRegisters& b) {
  uint4 sums{};
#pragma unroll
  for (int segment = 0; segment < kUint4sPerDescriptor; ++segment) {
    const uint4 own = a[segment];
    const uint4 other = b[segment];
    sums = {AddDot(own.x, other.x, sums.x), AddDot(own.y, other.y, sums.y),
            AddDot(own.z, other.z, sums.z), AddDot(own.w, other.w, sums.w)};
  }
  return static_cast<int>(sums.x + sums.y + sums.z + sums.w);
}

// Finds each query's two nearest among the targets that the guide allows, and applies the
// thresholds. The last direction to be searched stores the matches.
// Split: a thread per query, which it holds in registers. The lanes of a warp go through the
//   targets in step, so that one read serves them all. blockIdx.y picks the pair.
// Bound: the multiprocessors.
template <MatchDirection kDirection>
__global__ void __launch_bounds__(kGuidedSearchThreadsPerBlock)
    GuidedSearch(DeviceGuidedBatch batch) {
  __shared__ WarpWorkspace workspaces[kGuidedSearchThreadsPerBlock / kWarpSize];
  WarpWorkspace& shared = workspaces[gpu::WarpIndex()];
  const DeviceGuidedPair& pair = batch.pairs[blockIdx.y];
  const SortedSet queries(batch, pair, kDirection);
  const SortedSet targets(batch, pair, Opposite(kDirection));
  const int row = blockIdx.x * kGuidedSearchThreadsPerBlock + threadIdx.x;
  if (row >= queries.rows) return;
  const AngleSortedFeature query = queries.features[row];
  DescriptorInRegisters descriptor;
  LoadDescriptor(queries.set, max(query.index, 0), descriptor);
  const GuidedMatchingKeypoint point = queries.set.points[max(query.index, 0)];
  const Guide& guide = pair.guide;
  const bool has_homography = HasHomography(guide);

  TwoNearestTargets found;
  ForEachBucketNearBands(query.terms, targets, shared, [&](int bucket) {
    const AngleSortedFeature own = targets.features[bucket * kFeaturesPerCudaBucket + LaneIndex()];
    __syncwarp();
    shared.features[LaneIndex()] = own;
    if (has_homography) shared.points[LaneIndex()] = targets.set.points[max(own.index, 0)];
    __syncwarp();
    unsigned allowed = BitMaskWhere([&](int i) {
      const AngleSortedFeature target = shared.features[i];
      return AreInEpipolarBand(query.terms, target.terms);
    });
    ForEachSetBit(has_homography ? allowed : 0, [&](int i) {
      if (!AgreeWithHomography(guide, kDirection, point, shared.points[i])) allowed ^= 1U << i;
    });
    const unsigned allowed_for_any = gpu::WarpOr(allowed);
    CopyDescriptorsOfBucket(targets.set, allowed_for_any, shared);
    ForEachSetBit(allowed_for_any, [&](int i) {
      const int dot = DotOf(descriptor, shared.descriptors[i]);
      found.Add((allowed >> i & 1) != 0 ? dot : 0, shared.features[i].index);
    });
  });
  if (query.index < 0) return;

  const bool passes = PassesDistanceAndRatioTests(batch.runner_up_limit_by_best_dot, pair.embedding,
                                                  found.best_dot, found.runner_up_dot);
  ScoredMatch* const forward_matches = batch.forward_matches + pair.first_row;
  const auto store = [&](const ScoredMatch& match) {
    batch.results[pair.first_row + atomicAdd(batch.match_count_per_pair + blockIdx.y, 1)] = match;
  };
  const auto index = static_cast<std::uint32_t>(query.index);
  if constexpr (kDirection == MatchDirection::kForward) {
    const ScoredMatch match{
        {index, found.best_target}, passes ? found.best_dot : 0, found.runner_up_dot};
    forward_matches[index] = match;
    if (passes && !batch.cross_check) store(match);
  } else if (passes) {
    const ScoredMatch match = forward_matches[found.best_target];
    if (match.best_dot != 0 && match.match.second == index) store(match);
  }
}

}  // namespace

void LaunchGuidedSearch(const DeviceGuidedBatch& batch, cudaStream_t stream) {
  SortByAngle<<<dim3(2, batch.pair_count), kSortThreadsPerBlock, 0, stream>>>(batch);
  const dim3 grid(DivideRoundingUp(batch.max_set_size, kGuidedSearchThreadsPerBlock),
                  batch.pair_count);
  GuidedSearch<MatchDirection::kForward><<<grid, kGuidedSearchThreadsPerBlock, 0, stream>>>(batch);
  if (!batch.cross_check) return;
  GuidedSearch<MatchDirection::kReverse><<<grid, kGuidedSearchThreadsPerBlock, 0, stream>>>(batch);
}

}  // namespace tiepoint
