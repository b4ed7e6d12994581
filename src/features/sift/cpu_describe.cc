// SIFT's orientations and descriptors on the CPU; vote_math.h has the formulas.
//
// A histogram cannot be filled with vector instructions, so the work has three passes. The
// gradients around a keypoint are gathered into flat lists, their votes are computed in vectors,
// and the votes are then added to the histogram one by one.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/lanes.h"
#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

// The number of adjacent pixels that are gathered at once, which fill the widest vector.
constexpr int kPixelsPerGradientGather = 16;
// The number of pixels that are gathered before their votes are counted.
constexpr int kPixelsPerGradientBatch = 512;

template <class T>
using GradientBatchArray = std::array<T, kPixelsPerGradientBatch + kPixelsPerGradientGather>;

// A batch of pixels: their offsets from the keypoint, and their gradients.
struct GradientBatch {
  alignas(64) GradientBatchArray<float> offset_x, offset_y, gradient_x, gradient_y;
  int count = 0;

  // Returns the count rounded up to whole vectors, which spares loops a slow remainder. Results
  // past `count` are never used.
  TIEPOINT_INLINE int padded_count() const { return RoundUp(count, kPixelsPerGradientGather); }
};

// Gathers the gradients in a window, and calls `count_votes(samples)` for each batch of them.
// `span(y)` must return the first and last pixel wanted of row `y`. A run may read past the last,
// which is safe because another row or level always follows in memory.
template <class Span, class CountVotes>
TIEPOINT_INLINE void GatherGradients(const ImagePlane& plane, const ScaleSpaceExtremum& extremum,
                                     const PixelWindow& window, const Span& span,
                                     const CountVotes& count_votes) {
  GradientBatch samples;
  const auto append = [&](const float* pixels, float dx, float dy) {
    const int to = samples.count;
#pragma omp simd
    for (int i = 0; i < kPixelsPerGradientGather; ++i) {
      const Gradient gradient = GradientAt(pixels, plane.pitch, i);
      samples.offset_x[to + i] = dx + i;
      samples.offset_y[to + i] = dy;
      samples.gradient_x[to + i] = gradient.x;
      samples.gradient_y[to + i] = gradient.y;
    }
  };
  const auto flush = [&] {
    // Any valid pixels will do to initialise the lists up to padded_count().
    append(plane.Row(1) + 1, 0, 0);
    count_votes(samples);
    samples.count = 0;
  };
  for (int y = window.top; y <= window.bottom; ++y) {
    const auto [left, right] = span(y);
    for (int x = left; x <= right; x += kPixelsPerGradientGather) {
      if (samples.count + kPixelsPerGradientGather > kPixelsPerGradientBatch) flush();
      append(plane.Row(y) + x, x - extremum.x, y - extremum.y);
      samples.count += Min(kPixelsPerGradientGather, right + 1 - x);
    }
  }
  flush();
}

// Calls `work(i)` for each i below `count`, taking turns among four distant parts of the range.
// Neighbouring pixels vote for the same bins, so in plain order each addition would wait for the
// last.
template <class Work>
TIEPOINT_INLINE void ForEachIndexInterleaved(int count, const Work& work) {
  constexpr int kParts = 4;
  const int part = count / kParts;
  for (int i = 0; i < part; ++i) {
#pragma GCC unroll 4
    for (int k = 0; k < kParts; ++k) work(i + k * part);
  }
  for (int i = kParts * part; i < count; ++i) work(i);
}

// The body of FindDominantOrientations(), which is compiled once for each instruction set.
TIEPOINT_INLINE DominantOrientations FindOrientationsInPlane(const ImagePlane& plane,
                                                             const ScaleSpaceExtremum& extremum) {
  const OrientationWindow disc = OrientationWindowOf(extremum.sigma);
  const PixelWindow window = PixelWindowAround(plane, extremum, disc.window_radius_px);
  std::array<float, kOrientationBins> lower_sums{};
  std::array<float, kOrientationBins> upper_sums{};
  const auto whole_row = [&](int /*y*/) { return std::pair(window.left, window.right); };
  GatherGradients(plane, extremum, window, whole_row, [&](const GradientBatch& samples) {
    GradientBatchArray<int> bins;
    GradientBatchArray<float> lower;
    GradientBatchArray<float> upper;
    for (int i = 0; i < samples.padded_count(); ++i) {
      const OrientationVote vote =
          OrientationVoteOf(disc, samples.offset_x[i], samples.offset_y[i],
                            {samples.gradient_x[i], samples.gradient_y[i]});
      bins[i] = vote.bin;
      lower[i] = vote.weight_for_bin;
      upper[i] = vote.weight_for_next_bin;
    }
    ForEachIndexInterleaved(samples.count, [&](int i) {
      lower_sums[bins[i]] += lower[i];
      upper_sums[bins[i]] += upper[i];
    });
  });
  for (int bin = 0; bin < kOrientationBins; ++bin)
    lower_sums[WrapOrientationBin(bin + 1)] += upper_sums[bin];
  std::array<float, kOrientationBins> smoothed;
#pragma GCC unroll 36
  for (int bin = 0; bin < kOrientationBins; ++bin)
    smoothed[bin] = SmoothedOrientationBin(lower_sums.data(), bin);
  return PickDominantOrientations(smoothed.data());
}

// Clips rows of pixels to the band between two opposite sides of the descriptor's turned grid. The
// band holds the offsets dx at which |slope * dx + offset| is at most kGridHalfWidthInCells.
class DescriptorGridRowClipper {
 public:
  TIEPOINT_INLINE explicit DescriptorGridRowClipper(float slope)
      : pixels_per_cell_along_row_(1 / std::copysign(Max(std::abs(slope), 1e-6f), slope)),
        grid_half_width_along_row_px_(kGridHalfWidthInCells *
                                      std::abs(pixels_per_cell_along_row_)) {}

  // Narrows the range of dx from `low` to `high` to its part inside the band.
  TIEPOINT_INLINE void ClipToGrid(float offset, float& low, float& high) const {
    low = Clamp(-offset * pixels_per_cell_along_row_ - grid_half_width_along_row_px_, low, high);
    high = Clamp(-offset * pixels_per_cell_along_row_ + grid_half_width_along_row_px_, low, high);
  }

 private:
  float pixels_per_cell_along_row_;
  float grid_half_width_along_row_px_;
};

// A descriptor histogram that takes a vote with one vector addition. The eight trilinear shares of
// a vote are stored side by side at its index, and SumOfBin() collects those that belong to a bin.
class TrilinearDescriptorHistogram {
 public:
  TIEPOINT_INLINE void Add(const DescriptorVote& vote) {
    const auto split = [](float share, const Lanes& is_upper)
                           TIEPOINT_INLINED { return (1 - is_upper) + share * (2 * is_upper - 1); };
    *reinterpret_cast<Lanes*>(corner_shares_by_bin_[vote.first_bin_index].data()) +=
        vote.weight * split(vote.next_row_share, Lanes{0, 0, 0, 0, 1, 1, 1, 1}) *
        (split(vote.next_column_share, Lanes{0, 0, 1, 1, 0, 0, 1, 1}) *
         split(vote.next_bin_share, Lanes{0, 1, 0, 1, 0, 1, 0, 1}));
  }

  // Returns an entry of the padded histogram, which must lie in the inner 4x4 cells. For a cell's
  // first bin, the entry before it is a ninth bin, at which no vote starts, so it adds nothing.
  TIEPOINT_INLINE float SumOfBin(int index) const {
    float sum = 0;
#pragma GCC unroll 8
    for (int corner = 0; corner < kFloatsPerSimdVector; ++corner) {
      const int first = index - PaddedHistogramCellOffset(corner / 2) - corner % 2;
      sum += first >= 0 ? corner_shares_by_bin_[first][corner] : 0;
    }
    return sum;
  }

 private:
  alignas(32) std::array<std::array<float, kFloatsPerSimdVector>,
                         kPaddedHistogramBins - kPaddedHistogramRowStride> corner_shares_by_bin_{};
};

// The body of Describe(), which is compiled once for each instruction set.
TIEPOINT_INLINE void ComputeDescriptorInPlane(const ImagePlane& plane,
                                              const ScaleSpaceExtremum& extremum, float angle,
                                              Normalization normalization,
                                              SiftDescriptor& descriptor) {
  const DescriptorGrid grid = DescriptorGridOf(extremum.sigma, angle);
  const PixelWindow window = PixelWindowAround(plane, extremum, grid.window_radius_px);
  const DescriptorGridRowClipper columns(grid.cosine_over_cell_width);
  const DescriptorGridRowClipper rows(-grid.sine_over_cell_width);
  const auto within_cells = [&](int y) {
    float low = window.left - extremum.x;
    float high = window.right - extremum.x;
    columns.ClipToGrid((y - extremum.y) * grid.sine_over_cell_width, low, high);
    rows.ClipToGrid((y - extremum.y) * grid.cosine_over_cell_width, low, high);
    return std::pair(static_cast<int>(std::rint(extremum.x + low)),
                     static_cast<int>(std::rint(extremum.x + high)));
  };
  TrilinearDescriptorHistogram histogram;
  GatherGradients(plane, extremum, window, within_cells, [&](const GradientBatch& samples) {
    GradientBatchArray<int> indices;
    // The four lists hold the votes' weights, and their row, column and bin shares.
    std::array<GradientBatchArray<float>, 4> parts;
    for (int i = 0; i < samples.padded_count(); ++i) {
      const DescriptorVote vote = DescriptorVoteOf(grid, samples.offset_x[i], samples.offset_y[i],
                                                   {samples.gradient_x[i], samples.gradient_y[i]});
      indices[i] = vote.first_bin_index;
      parts[0][i] = vote.weight;
      parts[1][i] = vote.next_row_share;
      parts[2][i] = vote.next_column_share;
      parts[3][i] = vote.next_bin_share;
    }
    ForEachIndexInterleaved(samples.count, [&](int i) {
      histogram.Add({indices[i], parts[0][i], parts[1][i], parts[2][i], parts[3][i]});
    });
  });
  std::array<float, kSiftSize> values;
  for (int i = 0; i < kSiftSize; ++i) {
    values[i] = RawDescriptorElement(i, [&](int index) { return histogram.SumOfBin(index); });
  }
  NormalizeDescriptorToBytes(
      values, normalization, [](float sum) { return sum; }, descriptor.data());
}

}  // namespace

void PrefetchPixelsAround(const ScaleSpace& space, const ScaleSpaceExtremum& extremum,
                          float radius_in_sigmas) {
  const ImagePlane plane = space.Level(extremum.start_sample.octave, extremum.start_sample.level);
  const PixelWindow window = PixelWindowAround(plane, extremum, radius_in_sigmas * extremum.sigma);
  for (int y = window.top; y <= window.bottom; ++y) {
    for (int x = window.left; x < window.right + kCacheLineFloats; x += kCacheLineFloats) {
      __builtin_prefetch(plane.Row(y) + x, 0, 2);
    }
  }
}

DominantOrientations FindDominantOrientations(const ScaleSpace& space,
                                              const ScaleSpaceExtremum& extremum,
                                              InstructionSet set) {
  return Vectorized(set, [&] {
    return FindOrientationsInPlane(
        space.Level(extremum.start_sample.octave, extremum.start_sample.level), extremum);
  });
}

void Describe(const ScaleSpace& space, const ScaleSpaceExtremum& extremum, float angle,
              Normalization normalization, InstructionSet set, SiftDescriptor& descriptor) {
  Vectorized(set, [&] {
    ComputeDescriptorInPlane(space.Level(extremum.start_sample.octave, extremum.start_sample.level),
                             extremum, angle, normalization, descriptor);
  });
}

}  // namespace tiepoint::sift
