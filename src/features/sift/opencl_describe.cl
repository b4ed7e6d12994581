// SIFT's orientations and descriptors on OpenCL; vote_math.h has the formulas. Work items add their
// pixels' votes to histograms in local memory.

static void ClearVotes(__local uint* votes, int bins) {
  for (int i = get_local_id(0); i < bins * kCopiesPerBin; i += kSiftItemsPerGroup) votes[i] = 0;
}

static void AddVote(__local uint* votes, int bin, float weight) {
  atomic_add(votes + bin * kCopiesPerBin + get_local_id(0) % kCopiesPerBin,
             (uint)RoundToInt(weight * kFixedPointOne));
}

static float SumOfVotes(__local const uint* votes, int bin) {
  const uint4 copies = vload4(bin, votes);
  return (copies.x + copies.y + copies.z + copies.w) / kFixedPointOne;
}

static int PixelCountOf(struct PixelWindow window) {
  return (window.right - window.left + 1) * (window.bottom - window.top + 1);
}

// Returns the column and the row of a window's pixel, by its index along the rows.
static int2 PixelOfWindow(struct PixelWindow window, int index) {
  const int width = window.right - window.left + 1;
  const int row = (int)((index + 0.5f) * (1.0f / width));
  return (int2)(window.left + index - row * width, window.top + row);
}

// Finds the orientations of each ranked extremum.
// Split: a group per extremum, and an item per pixel and then per bin.
// Bound: the latency of scattered reads.
KERNEL Orient(SCALE_SPACE_PARAMETERS, __global const struct ScaleSpaceExtremum* extrema,
              __global struct DominantOrientations* orientations) {
  __local uint votes[(kOrientationBins + 1) * kCopiesPerBin];
  __local float histogram[kOrientationBins];
  __local float smoothed[kOrientationBins];
  const int item = get_local_id(0);
  ClearVotes(votes, kOrientationBins + 1);
  barrier(CLK_LOCAL_MEM_FENCE);

  const struct ScaleSpace space = SCALE_SPACE;
  const struct ScaleSpaceExtremum extremum = extrema[get_group_id(0)];
  const struct ImagePlane plane =
      GaussianLevel(space, extremum.start_sample.octave, extremum.start_sample.level);
  const struct OrientationWindow disc = OrientationWindowOf(extremum.sigma);
  const struct PixelWindow window = PixelWindowAround(plane, extremum, disc.window_radius_px);
  for (int i = item; i < PixelCountOf(window); i += kSiftItemsPerGroup) {
    const int2 at = PixelOfWindow(window, i);
    const struct OrientationVote vote =
        OrientationVoteOf(disc, at.x - extremum.x, at.y - extremum.y,
                          GradientAt(PlaneRow(plane, at.y), plane.pitch, at.x));
    AddVote(votes, vote.bin, vote.weight_for_bin);
    AddVote(votes, vote.bin + 1, vote.weight_for_next_bin);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < kOrientationBins)
    histogram[item] =
        SumOfVotes(votes, item) + (item == 0 ? SumOfVotes(votes, kOrientationBins) : 0);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item < kOrientationBins) smoothed[item] = SmoothedOrientationBin(histogram, item);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item == 0) orientations[get_group_id(0)] = PickDominantOrientations(smoothed);
}

// Shares a vote trilinearly among two bins of each of its four cells.
static void AddDescriptorVote(__local uint* votes, struct DescriptorVote vote) {
#pragma unroll
  for (int cell = 0; cell < 4; ++cell) {
    const float weight = vote.weight *
                         (cell / 2 == 1 ? vote.next_row_share : 1 - vote.next_row_share) *
                         (cell % 2 == 1 ? vote.next_column_share : 1 - vote.next_column_share);
    const int bin = vote.first_bin_index + PaddedHistogramCellOffset(cell);
    AddVote(votes, bin, weight - weight * vote.next_bin_share);
    AddVote(votes, bin + 1, weight * vote.next_bin_share);
  }
}

// Returns the sum of `own` over the group's items, which must all call it. `scratch` has room for
// one value from each, and for the sum.
static float SumOverGroup(float own, __local float* scratch) {
  scratch[get_local_id(0)] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) == 0) {
    float4 sums = 0;
    for (int i = 0; i < kSiftItemsPerGroup / 4; ++i) sums += vload4(i, scratch);
    scratch[kSiftItemsPerGroup] = sums.x + sums.y + sums.z + sums.w;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return scratch[kSiftItemsPerGroup];
}

// Computes the descriptor of each feature.
// Split: a group per feature, and an item per pixel and then per element.
// Bound: atomics on local memory.
KERNEL Describe(SCALE_SPACE_PARAMETERS, __global const struct ScaleSpaceExtremum* extrema,
                __global const struct OrientedExtremum* oriented_extrema, int is_l2,
                __global uchar* descriptors) {
  __local uint votes[kPaddedHistogramBins * kCopiesPerBin];
  __local float scratch[kSiftItemsPerGroup + 1];
  const int item = get_local_id(0);
  ClearVotes(votes, kPaddedHistogramBins);
  barrier(CLK_LOCAL_MEM_FENCE);

  const struct ScaleSpace space = SCALE_SPACE;
  const struct OrientedExtremum source = oriented_extrema[get_group_id(0)];
  const struct ScaleSpaceExtremum extremum = extrema[source.ranked_extremum_index];
  const struct ImagePlane plane =
      GaussianLevel(space, extremum.start_sample.octave, extremum.start_sample.level);
  const struct DescriptorGrid grid = DescriptorGridOf(extremum.sigma, source.angle);
  const struct PixelWindow window = PixelWindowAround(plane, extremum, grid.window_radius_px);
  for (int i = item; i < PixelCountOf(window); i += kSiftItemsPerGroup) {
    const int2 at = PixelOfWindow(window, i);
    const float dx = at.x - extremum.x;
    const float dy = at.y - extremum.y;
    if (!GridCovers(grid, dx, dy)) continue;
    const struct Gradient gradient = GradientAt(PlaneRow(plane, at.y), plane.pitch, at.x);
    AddDescriptorVote(votes, DescriptorVoteOf(grid, dx, dy, gradient));
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  const int bin = PaddedHistogramCellOfElement(item) + item % 8;
  const float element = SumOfVotes(votes, bin) + (item % 8 == 0 ? SumOfVotes(votes, bin + 8) : 0);
  const float ceiling = DescriptorElementCeiling(SumOverGroup(element * element, scratch));
  const float term = NormalizationTermOf(element, ceiling, is_l2);
  descriptors[get_global_id(0)] = DescriptorByteOf(term, SumOverGroup(term, scratch));
}
