#include "features/sift/cpu_strip.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/lanes.h"

namespace tiepoint::sift {
namespace {

// The number of adjacent samples that are filtered at once.
constexpr int kSamplesPerBlurChunk = kRowAlignmentFloats;
// A blur computes this many vectors together: a chunk of one row, or one vector of as many rows.
constexpr int kVectorsPerBlur = kSamplesPerBlurChunk / kFloatsPerSimdVector;
static_assert(kRowsBlurredTogether % kVectorsPerBlur == 0);
// Refinement reads samples up to this many pixels from its candidate.
constexpr int kRefinementReadRadiusPx = kMaxRefinementPixelMoves + 1;
constexpr SymmetricBlurKernel kNoBlur{0, {1}};

// The filters of the default options have these radii, for which the blur is unrolled.
using DefaultBlurRadii = std::integer_sequence<int, 4, 5, 6, 8, 10>;

// Calls `work(value)`, with the value as a compile-time constant if it is one of kValues.
template <int... kValues, class Work>
TIEPOINT_INLINE void WithConstantIfOneOf(int value,
                                         std::integer_sequence<int, kValues...> /*values*/,
                                         const Work& work) {
  const auto work_if_equal = [&](auto constant) {
    if (value == constant) work(constant);
    return value == constant;
  };
  if (!(work_if_equal(std::integral_constant<int, kValues>()) || ...)) work(value);
}

// Filters kVectorsPerBlur vectors of samples. `source(i, k)` must point at the samples that lie k
// steps from vector i along the filter's direction, and `out(i)` at the place for its result. With
// a constant radius the loops are unrolled, and samples that several vectors share are loaded once.
template <class Radius, class Source, class Out>
TIEPOINT_INLINE void BlurVectors(const SymmetricBlurKernel& taps, Radius radius,
                                 const Source& source, const Out& out) {
  const auto at = [&](int i, int k) { return *reinterpret_cast<const Lanes*>(source(i, k)); };
  const int last = radius;
  Lanes sums[kVectorsPerBlur];
  // Adding zero keeps this product from being fused with the next sum, in place of that sum's own.
#pragma GCC unroll 4
  for (int i = 0; i < kVectorsPerBlur; ++i) sums[i] = taps.weights[0] * at(i, 0) + 0.0f;
#pragma GCC unroll 10
  for (int k = 1; k <= last; ++k) {
#pragma GCC unroll 4
    for (int i = 0; i < kVectorsPerBlur; ++i) sums[i] += taps.weights[k] * (at(i, -k) + at(i, k));
  }
#pragma GCC unroll 4
  for (int i = 0; i < kVectorsPerBlur; ++i) *reinterpret_cast<Lanes*>(out(i)) = sums[i];
}

// Writes the samples from `left` up to `right` of row `y` of `in` upsampled bilinearly by kFactor.
// `left` must be a multiple of kFactor.
template <int kFactor>
TIEPOINT_INLINE void UpsampleRow(const ImagePlane& in, int y, int left, int right, float* row) {
  const float* above = in.Row(y / kFactor);
  const float* below = in.ClampedRow(y / kFactor + 1);
  const float down = static_cast<float>(y % kFactor) / kFactor;
  const auto column = [&](std::ptrdiff_t x) { return above[x] + down * (below[x] - above[x]); };
  const std::ptrdiff_t end = right / kFactor;
#pragma omp simd
  for (std::ptrdiff_t x = left / kFactor; x < end; ++x) {
    const float value = column(x);
    const float rise = (column(x + 1) - value) / kFactor;
#pragma GCC unroll 8
    for (int i = 0; i < kFactor; ++i) row[x * kFactor + i] = value + i * rise;
  }
  if (right % kFactor != 0) row[end * kFactor] = column(end);
}

// Copies whole, aligned cache lines. On x86-64 it neither reads the lines that it overwrites nor
// keeps them in the cache, which the rings need.
TIEPOINT_INLINE void CopyPastCache(const float* from, int count, float* to) {
#ifdef __x86_64__
  constexpr int kFloatsPerStore = 4;
  for (int i = 0; i < count; i += kFloatsPerStore) _mm_stream_ps(to + i, _mm_load_ps(from + i));
#else
  std::copy_n(from, count, to);
#endif
}

// Makes what CopyPastCache() has written visible to other threads.
void FinishCopiesPastCache() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

}  // namespace

const SymmetricBlurKernel& PyramidStrip::BlurKernelOfLevel(int level) const {
  return level == 0 && octave_ > 0 ? kNoBlur : level_blur_kernels_[level];
}

void PyramidStrip::BeginRegion(const ScaleSpace& space, std::span<const SymmetricBlurKernel> taps,
                               int octave, OctaveRegion region) {
  scale_space_ = &space;
  level_blur_kernels_ = taps;
  octave_ = octave;
  octave_layout_ = space.octaves[octave];
  region_ = region;

  const auto ring_with_halo = [&](int rows_ahead_of_search, int rows) {
    const int halo = RoundUp(rows_ahead_of_search, kCacheLineFloats);
    // The pitch is an odd number of cache lines, or the rows under a filter would compete for a few
    // cache sets.
    const int pitch = kPyramidStripColumns + 2 * halo + kSamplesPerBlurChunk + kCacheLineFloats;
    return RowRingBuffer{.data = nullptr,
                         .capacity_rows = static_cast<unsigned>(rows),
                         .pitch = pitch,
                         .left = region.left - halo,
                         .right = region.right + halo,
                         .rows_ahead_of_search = rows_ahead_of_search,
                         .next_row_to_compute = std::max(0, region.top - rows_ahead_of_search)};
  };
  // The rings are sized from the last level back to the source, since each leads by the blur radii
  // of all that follow it.
  level_rings_.resize(taps.size() + 1);
  std::size_t size = 0;
  int rows_ahead_of_search = kRefinementReadRadiusPx;
  int next_radius = 0;
  for (int level = static_cast<int>(taps.size()) - 1; level >= -1; --level) {
    // A ring keeps old rows for as long as the next level's blur reads them and, from level 0 on,
    // for as long as the search does.
    const int kept_rows =
        std::max(2 * next_radius, level >= 0 ? rows_ahead_of_search + kRefinementReadRadiusPx : 0);
    level_rings_[level + 1] =
        ring_with_halo(rows_ahead_of_search, kRowsBlurredTogether + kept_rows);
    size += std::size_t{level_rings_[level + 1].capacity_rows} * level_rings_[level + 1].pitch;
    next_radius = level >= 0 ? BlurKernelOfLevel(level).radius : 0;
    rows_ahead_of_search += next_radius;
  }
  vertically_blurred_rows_ =
      ring_with_halo(rows_ahead_of_search + 2 * kSamplesPerBlurChunk, kRowsBlurredTogether);
  size += std::size_t{vertically_blurred_rows_.capacity_rows} * vertically_blurred_rows_.pitch;

  ring_storage_.resize(std::max(ring_storage_.size(), size + kCacheLineFloats));
  void* start = ring_storage_.data();
  std::size_t bytes = ring_storage_.size() * sizeof(float);
  auto* next = static_cast<float*>(std::align(kCacheLineFloats * sizeof(float), 0, start, bytes));
  for (RowRingBuffer& ring : level_rings_) {
    ring.data = next;
    next += std::size_t{ring.capacity_rows} * ring.pitch;
  }
  vertically_blurred_rows_.data = next;
}

void PyramidStrip::ComputeRowsUpTo(int end, InstructionSet set) {
  Vectorized(set, [&] {
    // At a region's start the levels must fill in turns, or the first would overrun their rings.
    const int first = level_rings_[0].next_row_to_compute - level_rings_[0].rows_ahead_of_search;
    for (int row_end = std::min(first + kRowsBlurredTogether, end);;
         row_end = std::min(row_end + kRowsBlurredTogether, end)) {
      for (int ring = 0; ring < std::ssize(level_rings_); ++ring) {
        ComputeRingRowsUpTo(ring, std::min(row_end + level_rings_[ring].rows_ahead_of_search,
                                           octave_layout_.height));
      }
      if (row_end == end) break;
    }
  });
  if (end == region_.bottom) FinishCopiesPastCache();
}

void PyramidStrip::ComputeRingRowsUpTo(int ring, int end) {
  const int top = level_rings_[ring].next_row_to_compute;
  if (top >= end) return;
  if (ring > 0) {
    WithConstantIfOneOf(BlurKernelOfLevel(ring - 1).radius, DefaultBlurRadii(),
                        [&](auto radius) { BlurRows(ring, top, end, radius); });
  }
  for (int y = top; y < end; ++y) {
    if (ring == 0) {
      LoadSourceRow(y);
    } else {
      StoreRowInPyramid(ring - 1, y);
    }
  }
  level_rings_[ring].next_row_to_compute = end;
}

void PyramidStrip::LoadSourceRow(int y) const {
  const int left = std::max(level_rings_[0].left, 0);
  const int right = std::min(level_rings_[0].right, octave_layout_.width);
  float* row = level_rings_[0].Row(y);
  const ImagePlane in =
      octave_ == 0 ? scale_space_->WorkingImage() : scale_space_->Level(octave_, 0);
  switch (octave_ == 0 ? scale_space_->first_octave_upsampling : 1) {
    case 2:
      return UpsampleRow<2>(in, y, left, right, row);
    case 4:
      return UpsampleRow<4>(in, y, left, right, row);
    case 8:
      return UpsampleRow<8>(in, y, left, right, row);
    default:
      std::copy(in.Row(y) + left, in.Row(y) + right, row + left);
  }
}

// The Gaussian is separable: it is applied down the columns into `vertically_blurred_rows_`, and
// then along the rows.
template <class Radius>
void PyramidStrip::BlurRows(int ring, int top, int bottom, Radius radius) {
  const RowRingBuffer in = level_rings_[ring - 1];
  const RowRingBuffer out = level_rings_[ring];
  // This is a copy, so that the compiler knows that no store changes the weights.
  const SymmetricBlurKernel taps = BlurKernelOfLevel(ring - 1);
  std::array<const float*, kRowsBlurredTogether + 2 * kMaxBlurRadiusPx> sources;
  std::array<float*, kRowsBlurredTogether> band;
  for (int i = 0; i < kRowsBlurredTogether + 2 * taps.radius; ++i) {
    sources[i] = in.Row(Clamp(top + i - taps.radius, 0, octave_layout_.height - 1));
  }
  for (int i = 0; i < kRowsBlurredTogether; ++i) band[i] = vertically_blurred_rows_.Row(i);

  const int right = std::min(in.right, octave_layout_.width);
  for (int x = std::max(in.left, 0); x < right; x += kFloatsPerSimdVector) {
    // The last step may go past `bottom`, into rows of `band` that are not used.
    for (int y = 0; y < bottom - top; y += kVectorsPerBlur) {
      BlurVectors(
          taps, radius, [&](int i, int k) { return sources[y + i + radius + k] + x; },
          [&](int i) { return band[y + i] + x; });
    }
  }
  for (int y = top; y < bottom; ++y) {
    float* row = band[y - top];
    // At the image's left and right edges, the outermost sample is repeated.
    if (in.left <= 0) std::fill(row - taps.radius, row, row[0]);
    if (in.right >= octave_layout_.width)
      std::fill_n(row + octave_layout_.width, taps.radius, row[octave_layout_.width - 1]);
    float* blurred = out.Row(y);
    for (int x = std::max(out.left, 0); x < std::min(out.right, octave_layout_.width);
         x += kSamplesPerBlurChunk) {
      BlurVectors(
          taps, radius, [&](int i, int k) { return row + x + i * kFloatsPerSimdVector + k; },
          [&](int i) { return blurred + x + i * kFloatsPerSimdVector; });
    }
  }
}

void PyramidStrip::StoreRowInPyramid(int level, int y) const {
  if (level < 1 || level > scale_space_->searched_levels_per_octave || y < region_.top ||
      y >= region_.bottom)
    return;
  const float* row = Row(level, y);
  CopyPastCache(row + region_.left, RoundUp(region_.right - region_.left, kCacheLineFloats),
                scale_space_->Level(octave_, level).Row(y) + region_.left);
  // The even samples of level `levels` are the next octave's level 0.
  if (level < scale_space_->searched_levels_per_octave || y % 2 != 0 ||
      octave_ + 1 == scale_space_->octave_count)
    return;
  float* halved = scale_space_->Level(octave_ + 1, 0).Row(y / 2);
#pragma omp simd
  for (std::ptrdiff_t x = region_.left / 2; x < (region_.right + 1) / 2; ++x)
    halved[x] = row[2 * x];
}

}  // namespace tiepoint::sift
