// SIFT's detection on OpenCL; detect_math.h has the formulas. A cheap test within one difference
// level leaves few samples, which are then refined on the spot.

// A quad of differences of Gaussians, with the highest and lowest of the three around each in its
// row.
struct DogRowExtremes {
  float4 centre;
  float4 highest;
  float4 lowest;
};

// Reads the quad at column `x`. At the edges it reads a neighbouring row's samples, or the padding
// of its own, and only the results of columns that are never searched depend on those.
static struct DogRowExtremes ReadDogRowExtremes(struct RowOf row_of, int level, int x, int y) {
  __global float* lower = GaussianRow(row_of, level, y);
  __global float* upper = GaussianRow(row_of, level + 1, y);
  const float4 centre = *QuadAt(upper, x) - *QuadAt(lower, x);
  const float4 left = (float4)(upper[x - 1] - lower[x - 1], centre.xyz);
  const float4 right = (float4)(centre.yzw, upper[x + 4] - lower[x + 4]);
  const struct DogRowExtremes row = {centre, max(max(left, right), centre),
                                     min(min(left, right), centre)};
  return row;
}

// Returns a bit for each sample of the quad at column `x`, in kClRowsPerItem rows from `top` on. It
// is set if the sample passes `threshold`, and is a maximum or a minimum within its level.
static uint FlagExtremaWithinLevel(struct RowOf row_of, int level, int x, int top,
                                   float threshold) {
  const int last_row = row_of.first_level.height - 1;
  const int4 columns = x + (int4)(0, 1, 2, 3);
  const int4 bits = (int4)(1, 2, 4, 8) & (columns > 0) & (columns < row_of.first_level.width - 1);
  struct DogRowExtremes above = ReadDogRowExtremes(row_of, level, x, top - 1);
  struct DogRowExtremes middle = ReadDogRowExtremes(row_of, level, x, top);
  uint4 flags = 0;
#pragma unroll
  for (int i = 0; i < kClRowsPerItem; ++i) {
    const struct DogRowExtremes below =
        ReadDogRowExtremes(row_of, level, x, min(top + i + 1, last_row));
    const float4 highest = max(max(above.highest, middle.highest), max(below.highest, threshold));
    const float4 lowest = min(min(above.lowest, middle.lowest), min(below.lowest, -threshold));
    const int4 is_extremum = (middle.centre >= highest) | (middle.centre <= lowest);
    if (top + i < last_row) flags |= as_uint4(is_extremum & bits) << 4 * i;
    above = middle;
    middle = below;
  }
  return flags.x | flags.y | flags.z | flags.w;
}

// Appends an octave's refined extrema to `extrema`. If they overflow, `count` exceeds `capacity`.
// Split: a group per tile of a level. Adjacent groups take the levels of one tile, so that they
//   share their reads in the cache.
// Bound: memory bandwidth.
KERNEL FindExtrema(SCALE_SPACE_PARAMETERS, int octave, struct DetectionThresholds thresholds,
                   __global struct ScaleSpaceExtremum* extrema, int capacity, __global int* count) {
  const struct ScaleSpace space = SCALE_SPACE;
  const struct RowOf row_of = RowsOfOctave(space, octave);
  const int group = get_group_id(0);
  const int level = 1 + group % space.searched_levels_per_octave;
  const int left = group / space.searched_levels_per_octave * kClTileColumns + TileColumnOfItem();
  const int top = 1 + get_group_id(1) * kClTileRows + TileRowOfItem();
  if (left >= row_of.first_level.width - 1 || top >= row_of.first_level.height - 1) return;

  uint flags = FlagExtremaWithinLevel(row_of, level, left, top, thresholds.min_sample_contrast);
  // The flags are thinned in a loop of their own, so that neighbouring items seldom wait while one
  // refines.
  for (uint untested = flags; untested != 0;) {
    const int bit = 31 - clz(untested);
    untested ^= 1u << bit;
    float gaussians[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      gaussians[i] = GaussianRow(row_of, level - 1 + i, top + bit / 4)[left + bit % 4];
    if (IsExceededInAdjacentLevel(gaussians)) flags ^= 1u << bit;
  }
  while (flags != 0) {
    const int bit = 31 - clz(flags);
    flags ^= 1u << bit;
    const struct ExtremumCandidate candidate = {left + bit % 4, top + bit / 4, octave, level};
    struct ScaleSpaceExtremum extremum;
    if (!RefineExtremum(space, row_of, thresholds, candidate, &extremum)) continue;
    const int slot = atomic_inc(count);
    if (slot < capacity) extrema[slot] = extremum;
  }
}
