#pragma once

// Exact nearest neighbours from integer dot products, in two steps for each direction. This is the
// plain search; cuda_guided_search.h has the guided one.
//
// No dot product is stored. Targets come in tiles of 128. A lane of a tensor-core instruction sees
// two of every eight targets, and its 32 targets of one tile are a chunk. The search keeps only
// each query's two highest chunk maxima. The second of those bounds the runner-up from below, which
// is enough to fail most queries. For the rest, resolving scans the best chunk again to find the
// target and the true runner-up.
//
// One launch takes a batch of pairs. A row is one query's slot in the batch's arrays.

#include <cuda_runtime_api.h>

#include <cstdint>

#include "base/guide_point.h"
#include "matching/acceptance.h"
#include "matching/direction.h"

namespace tiepoint {

// The number of targets in a tile. Sets are padded with zeros to a multiple of it.
constexpr int kTargetsPerCudaTile = 128;
// The number of queries that a block searches. More of them make better use of each target that is
// loaded.
constexpr int kQueriesPerCudaBlock = 512;

// A LoadedDescriptorSet's arrays in device memory.
struct DeviceDescriptorSet {
  const Descriptor* descriptors;
  GuidedMatchingKeypoint* points;
  int count;
};

// A DescriptorSetPair as the kernels see it.
struct DeviceDescriptorSetPair {
  DeviceDescriptorSet first;
  DeviceDescriptorSet second;
  // The pair's rows in the batch begin here. It has one for each descriptor of the first set.
  int first_row;
  DescriptorEmbedding embedding;
};

// The two highest chunk maxima of one query.
struct TopTwoChunkMaxima {
  int best_dot = 0;
  int runner_up_dot = 0;
  // The index of the first target in the chunk that gave the best.
  int best_chunk_start = 0;

  // Takes the maximum of one more chunk into account.
  TIEPOINT_INLINE void Add(int maximum, int maximum_chunk) {
    if (maximum > best_dot) best_chunk_start = maximum_chunk;
    runner_up_dot = Max(runner_up_dot, Min(best_dot, maximum));
    best_dot = Max(best_dot, maximum);
  }

  // Takes in what another lane or split found for the same query.
  TIEPOINT_INLINE void Merge(const TopTwoChunkMaxima& other) {
    Add(other.best_dot, other.best_chunk_start);
    runner_up_dot = Max(runner_up_dot, other.runner_up_dot);
  }
};

// The pairs of one launch, with the memory that its kernels work in.
struct DeviceMatchBatch {
  // The first pair is part of the kernel's argument, so that a single pair needs no upload.
  DeviceDescriptorSetPair first_pair;
  // The kernels read this array in device memory from its second element on.
  const DeviceDescriptorSetPair* pairs;
  int pair_count;
  // The number of rows of all pairs together.
  int query_count;
  int max_queries_per_pair;
  bool cross_check;
  const std::int32_t* runner_up_limit_by_best_dot;

  // A query's targets are divided among this many blocks, and each block's share is a split. There
  // are several only if the batch is too small to fill the device.
  int blocks_per_query;
  // The search leaves its result for a split and a row at [split * query_count + row].
  TopTwoChunkMaxima* top_two_per_query;
  // The forward matches that await the cross-check. A pair's begin at its first row.
  ScoredMatch* matches_to_cross_check;
  // The number of each pair's pending matches.
  int* cross_check_count_per_pair;

  // The host reads these copies of `matches_to_cross_check` and `cross_check_count_per_pair` from
  // pinned memory. A match that failed the cross-check has a `best_dot` of 0.
  ScoredMatch* results;
  int* match_count_per_pair;
};

// Starts a search, which fills `top_two_per_query`. It runs on any GPU.
void LaunchDp4aNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                               cudaStream_t stream);

// Returns whether the code that the current device runs was compiled for Turing or later.
bool HasMmaSearchKernel();

// Starts the same search on the tensor cores. It needs HasMmaSearchKernel().
void LaunchMmaNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                              cudaStream_t stream);

// Returns whether the current device is a Hopper that the build has code for, and if so makes
// LaunchHopperNeighbourSearch() ready to use.
bool TryPrepareHopperSearchKernel();

// Starts a faster form of the search, which only a Hopper can run.
void LaunchHopperNeighbourSearch(const DeviceMatchBatch& batch, MatchDirection direction,
                                 cudaStream_t stream);

// Starts to turn what a search found into matches. Forward, it fills `matches_to_cross_check`. In
// reverse it fills `results`, and needs no search before it if the cross-check is off.
void LaunchResolveMatchesKernel(const DeviceMatchBatch& batch, MatchDirection direction,
                                cudaStream_t stream);

}  // namespace tiepoint
