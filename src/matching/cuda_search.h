#pragma once

// Exact nearest neighbours on the integer tensor cores, in two steps for each direction.
//
// No dot product is stored. A lane sees two of every eight targets, and its 32 targets of one tile
// are a chunk. The search keeps only each query's two highest chunk maxima. The second of those
// bounds the runner-up from below, which is enough to fail most queries; for the rest, resolving
// scans the winning chunk again to find the target and the true runner-up.

#include <cuda_runtime_api.h>

#include <cstdint>

#include "matching/acceptance.h"
#include "matching/guide.h"

namespace tiepoint {

// Sets are padded with zeros to a multiple of this many features.
constexpr int kTileTargets = 128;

// The reverse search takes its queries from the forward matches that await the cross-check.
enum class Direction : std::uint8_t { kForward, kReverse };

struct DeviceSet {
  const Descriptor* descriptors;
  Point* points;
  int count;
};

struct DeviceJob {
  DeviceSet first;
  DeviceSet second;
  int first_row;  // Where its share of the batch's rows begins: one for each of the first set.
  Embedding embedding;
  Guide guide;
};

// The two highest chunk maxima of one query.
struct TopTwo {
  int best = 0;
  int runner_up = 0;
  int chunk = 0;  // The best one's first target.

  TIEPOINT_INLINE void Add(int maximum, int its_chunk) {
    if (maximum > best) chunk = its_chunk;
    runner_up = Max(runner_up, Min(best, maximum));
    best = Max(best, maximum);
  }

  TIEPOINT_INLINE void Merge(const TopTwo& other) {
    Add(other.best, other.chunk);
    runner_up = Max(runner_up, other.runner_up);
  }
};

struct DeviceBatch {
  DeviceJob first_job;    // So that a single pair needs no upload.
  const DeviceJob* jobs;  // Read from the second on.
  int job_count;
  int rows;       // Of all jobs.
  int most_rows;  // Of one.
  bool guided;
  bool cross_check;
  const std::int32_t* runner_up_limits;

  int splits;     // A batch too small to fill the chip divides each query's targets among blocks.
  TopTwo* found;  // For each split, for each row.
  ScoredMatch* pending;  // For each row.
  int* pending_counts;   // For each job.

  // In pinned memory: copies of the last two, with a `best` of 0 where the cross-check failed.
  ScoredMatch* results;
  int* result_counts;
};

// More queries to a block reuse each target more, but a guide's terms take up registers.
TIEPOINT_INLINE constexpr int BlockRows(bool guided) { return guided ? 256 : 512; }

// Any GPU from Turing on, plain or guided.
void LaunchMmaSearch(const DeviceBatch& batch, Direction direction, cudaStream_t stream);

// Plain only. Preparing returns whether the current device is a Hopper that the build has code for.
bool PrepareHopperSearch();
void LaunchHopperSearch(const DeviceBatch& batch, Direction direction, cudaStream_t stream);

// Forward, fills `pending`. In reverse, fills `results`, and needs no search without a cross-check.
void LaunchResolve(const DeviceBatch& batch, Direction direction, cudaStream_t stream);

}  // namespace tiepoint
