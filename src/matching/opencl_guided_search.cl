// The guided search on OpenCL. A dot product costs far more than the guide's test, so it multiplies
// only the few targets that the guide allows.

// A chunk has as many targets as a word has bits.
TIEPOINT_INTEGER(kTargetsPerChunk, 32);

// Returns a word whose bit i is set if target i of the chunk is in the query's band.
static uint MarkTargetsInBand(struct EpipolarBandTerms query, __local const float4* chunk) {
  uint in_band = 0;
#pragma unroll
  for (int i = 0; i < kTargetsPerChunk; ++i) {
    const float4 padded = chunk[i];
    const struct EpipolarBandTerms target = {padded.x, padded.y, padded.z};
    in_band |= AreInEpipolarBand(query, target) ? 1u << i : 0;
  }
  return in_band;
}

// Returns whether a query and a target fit the task's homography, or true if it has none.
static bool FitHomography(struct OpenClSearchTask task, int forward, int query, int target,
                          __global const struct Float3* transferred_bearings,
                          __global const struct GuidedMatchingKeypoint* second_points) {
  if (task.max_transfer_error_px == 0) return true;
  const int of_query = task.queries.first_for_homography + query;
  const int of_target = task.targets.first_for_homography + target;
  return ProjectsNearPoint(transferred_bearings[forward ? of_query : of_target],
                           second_points[forward ? of_target : of_query],
                           task.max_transfer_error_px);
}

static int DotOfDescriptors(const uint4* query, __global const uint4* target) {
  uint4 sums = 0;
#pragma unroll
  for (int i = 0; i < kSegmentsPerDescriptor; ++i) sums = AddDots4(query[i], target[i], sums);
  return sums.x + sums.y + sums.z + sums.w;
}

// Finds the two nearest targets of each row's query, among those that the guide allows.
// Split: a group per task, and an item per query, which it holds in registers. The group streams
//   the targets' terms through local memory.
// Bound: the arithmetic of the band's test.
KERNEL FindNearestInBand(__global const struct OpenClSearchTask* tasks, int first_task,
                         __global const uint4* descriptors, __global const uint* query_of_row,
                         __global struct TwoNearestTargets* results, int forward,
                         __global const struct EpipolarBandTerms* band_terms,
                         __global const struct Float3* transferred_bearings,
                         __global const struct GuidedMatchingKeypoint* second_points) {
  __local float4 tile_terms[kClMatcherWorkGroupSize];
  const struct OpenClSearchTask task = tasks[first_task + get_group_id(0)];
  const int item = get_local_id(0);
  const int query = query_of_row[task.first_row + min(item, task.row_count - 1)];
  const struct EpipolarBandTerms query_terms = band_terms[task.queries.first_band_terms + query];
  uint4 segments[kSegmentsPerDescriptor];
#pragma unroll
  for (int i = 0; i < kSegmentsPerDescriptor; ++i)
    segments[i] = SegmentsOf(descriptors, task.queries, query)[i];

  struct TwoNearestTargets found = {0, 0, 0};
  for (int tile = 0; tile < task.targets.count; tile += kClMatcherWorkGroupSize) {
    const struct EpipolarBandTerms terms =
        band_terms[task.targets.first_band_terms + min(tile + item, task.targets.count - 1)];
    tile_terms[item] = (float4)(terms.x, terms.y, terms.squared_angle_tolerance, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    const int end =
        item < task.row_count ? min(tile + kClMatcherWorkGroupSize, task.targets.count) : 0;
    for (int chunk = tile; chunk < end; chunk += kTargetsPerChunk) {
      for (uint in_band = MarkTargetsInBand(query_terms, tile_terms + (chunk - tile));
           in_band != 0;) {
        const int bit = 31 - clz(in_band);
        in_band ^= 1u << bit;
        const int target = chunk + bit;
        if (target < end &&
            FitHomography(task, forward, query, target, transferred_bearings, second_points)) {
          AddNeighbour(&found,
                       DotOfDescriptors(segments, SegmentsOf(descriptors, task.targets, target)),
                       target);
        }
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (item < task.row_count) results[task.first_row + item] = found;
}
