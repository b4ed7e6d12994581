// The plain search for exact nearest neighbours on OpenCL. A launch takes a list of tasks, which
// may be of many pairs.

#define KERNEL __kernel __attribute__((reqd_work_group_size(kClMatcherWorkGroupSize, 1, 1))) void

// This struct and AddNeighbour() are the twins of TwoNearestTargets in two_pass.h.
struct TwoNearestTargets {
  int best_dot;
  int runner_up_dot;
  uint best_target;
};

static void AddNeighbour(struct TwoNearestTargets* found, int dot, uint target) {
  found->best_target = dot > found->best_dot ? target : found->best_target;
  found->runner_up_dot = max(found->runner_up_dot, min(found->best_dot, dot));
  found->best_dot = max(found->best_dot, dot);
}

// The TwoNearestTargets of eight queries, side by side.
struct TwoNearestOfEight {
  int8 best_dots;
  int8 runner_up_dots;
  int8 best_targets;
};

static void AddNeighbourOfEight(struct TwoNearestOfEight* found, uint8 dots, int target) {
  found->best_targets = as_int8(dots) > found->best_dots ? (int8)target : found->best_targets;
  found->runner_up_dots = max(found->runner_up_dots, min(found->best_dots, as_int8(dots)));
  found->best_dots = max(found->best_dots, as_int8(dots));
}

static __global const uint4* SegmentsOf(__global const uint4* descriptors,
                                        struct OpenClSetInBatch set, int index) {
  return descriptors + (size_t)(set.first_descriptor + index) * kSegmentsPerDescriptor;
}

// A tile in local memory has the first words of all its descriptors, then the second ones, and so
// on. Each item multiplies 8 of the queries by 4 of the targets.
TIEPOINT_INTEGER(kDescriptorsPerTile, kClQueriesPerPlainGroup);
TIEPOINT_INTEGER(kItemsAcrossQueries, kDescriptorsPerTile / 8);
TIEPOINT_INTEGER(kItemsAcrossTargets, kDescriptorsPerTile / 4);

// Copies this item's half of a descriptor to its place in a tile, or zeros unless `exists`.
static void CopyHalfToTile(__global const uint4* segments, bool exists, __local uint* tile) {
  const int first = get_local_id(0) / kDescriptorsPerTile * (kSegmentsPerDescriptor / 2);
#pragma unroll
  for (int i = 0; i < kSegmentsPerDescriptor / 2; ++i) {
    const uint4 words = segments[first + i] & (exists ? ~0u : 0u);
    __local uint* to =
        tile + 4 * (first + i) * kDescriptorsPerTile + get_local_id(0) % kDescriptorsPerTile;
    to[0] = words.x;
    to[kDescriptorsPerTile] = words.y;
    to[2 * kDescriptorsPerTile] = words.z;
    to[3 * kDescriptorsPerTile] = words.w;
  }
}

// Multiplies eight queries of one tile by four targets of another, from `first_target` on.
static void SearchFourTargets(__local const uint8* queries, __local const uint4* targets,
                              int first_target, struct TwoNearestOfEight* found) {
  uint8 a = 0, b = 0, c = 0, d = 0;
#pragma unroll 8
  for (int word = 0; word < kWordsPerDescriptor; ++word) {
    const uint8 of_queries = queries[word * kItemsAcrossQueries];
    const uint4 of_targets = targets[word * kItemsAcrossTargets];
    a = AddDots8(of_queries, (uint8)of_targets.x, a);
    b = AddDots8(of_queries, (uint8)of_targets.y, b);
    c = AddDots8(of_queries, (uint8)of_targets.z, c);
    d = AddDots8(of_queries, (uint8)of_targets.w, d);
  }
  AddNeighbourOfEight(found, a, first_target);
  AddNeighbourOfEight(found, b, first_target + 1);
  AddNeighbourOfEight(found, c, first_target + 2);
  AddNeighbourOfEight(found, d, first_target + 3);
}

// Finds the two nearest targets of each row's query.
// Split: a group per task keeps its tile of queries, and goes through the tiles of targets. At the
//   end an item per query merges what the others have found.
// Bound: the rate of the dot products.
KERNEL FindNearest(__global const struct OpenClSearchTask* tasks, int first_task,
                   __global const uint4* descriptors, __global const uint* query_of_row,
                   __global struct TwoNearestTargets* results) {
  __local uint8 tiles[2 * kWordsPerDescriptor * kItemsAcrossQueries];
  __local uint8* query_tile = tiles;
  __local uint4* target_tile = (__local uint4*)(tiles + kWordsPerDescriptor * kItemsAcrossQueries);
  const struct OpenClSearchTask task = tasks[first_task + get_group_id(0)];
  const int item = get_local_id(0);
  const int copied = item % kDescriptorsPerTile;
  // Neighbouring items read the same queries and adjacent targets, which spares local memory any
  // bank conflict.
  const int own_queries = item / kItemsAcrossTargets;
  const int own_targets = item % kItemsAcrossTargets;

  // Rows past the end repeat the last, and are never stored. Targets past the end are zeros, whose
  // products never count.
  const int query = query_of_row[task.first_row + min(copied, task.row_count - 1)];
  CopyHalfToTile(SegmentsOf(descriptors, task.queries, query), /*exists=*/true,
                 (__local uint*)query_tile);
  struct TwoNearestOfEight found = {(int8)0, (int8)0, (int8)0};
  for (int tile = 0; tile < task.targets.count; tile += kDescriptorsPerTile) {
    CopyHalfToTile(
        SegmentsOf(descriptors, task.targets, min(tile + copied, task.targets.count - 1)),
        tile + copied < task.targets.count, (__local uint*)target_tile);
    barrier(CLK_LOCAL_MEM_FENCE);
    SearchFourTargets(query_tile + own_queries, target_tile + own_targets, tile + 4 * own_targets,
                      &found);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // The tiles' memory is free now, and holds the items' results.
  ((__local struct TwoNearestOfEight*)tiles)[item] = found;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item >= task.row_count) return;
  struct TwoNearestTargets merged = {0, 0, 0};
  for (int i = 0; i < kItemsAcrossTargets; ++i) {
    // These are this query's element of each of the three vectors that another item left.
    const int other = item / 8 * kItemsAcrossTargets + i;
    __local const int* partial = (__local const int*)(tiles + 3 * other) + item % 8;
    AddNeighbour(&merged, partial[0], partial[16]);
    merged.runner_up_dot = max(merged.runner_up_dot, partial[8]);
  }
  results[task.first_row + item] = merged;
}
