#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

#include "matching/acceptance.h"
#include "matching/guide.h"

namespace tiepoint {

// Sets are padded with zeros to a multiple of this many features.
constexpr int kTileTargets = 128;

// Every pointer in this file is into device memory.
struct DeviceSet {
  const Descriptor* descriptors;
  const Point* points;
  int count;
};

struct DeviceJob {
  DeviceSet first;
  DeviceSet second;
  ScoredMatch* pending;  // Room for the forward matches that await the cross-check: one per row.
  Guide guide;
};

struct JobMatch {
  ScoredMatch scored;
  int job;
};

struct DeviceBatch {
  const DeviceJob* jobs;
  int job_count;
  int most_rows;  // The largest first set.
  bool guided;
  bool cross_check;
  const std::int32_t* runner_up_limits;
  int* pending_counts;  // One per job, at zero.
  JobMatch* matches;    // Of all jobs, in no particular order.
  int* match_count;     // At zero.
};

void LaunchSearch(const DeviceBatch& batch, cudaStream_t stream);

}  // namespace tiepoint
