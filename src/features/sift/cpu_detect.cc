// SIFT's detection on the CPU. Each octave is divided into regions, which threads take. A thread
// builds all levels of its region a few rows at a time (see cpu_strip.h), and searches each row
// while it is in the cache: first with two cheap, vectorised tests, and then with RefineExtremum().

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

// Regions are at least this tall, because each recomputes the rows of halo above and below it.
constexpr int kMinRowsPerOctaveRegion = 128;

// The four Gaussian levels around a searched row, from its column `left` on.
class RowOfDifferences {
 public:
  TIEPOINT_INLINE RowOfDifferences(const PyramidStrip& strip, int level, int y, int left) {
    const auto row = [&](int ds, int dy) { return strip.Row(level + ds, y + dy) + left; };
    lower_ = {row(0, -1), row(0, 0), row(0, 1)};
    upper_ = {row(1, -1), row(1, 0), row(1, 1)};
    finest_ = row(-1, 0);
    coarsest_ = row(2, 0);
  }

  TIEPOINT_INLINE bool ReachesThreshold(int x, float threshold) const {
    return std::abs(At(x, 0)) >= threshold;
  }

  // Returns whether a sample passes the threshold and is an extremum among its 6 nearest
  // neighbours. Few samples remain for the test against all 26.
  TIEPOINT_INLINE bool IsLikelyExtremum(int x, float threshold) const {
    const auto over_neighbours = [&](auto pick, float limit) {
      return pick(pick(pick(At(x - 1, 0), At(x + 1, 0)), pick(At(x, -1), At(x, 1))),
                  pick(pick(lower_[1][x] - finest_[x], coarsest_[x] - upper_[1][x]), limit));
    };
    const float highest = over_neighbours([](float a, float b) { return Max(a, b); }, threshold);
    const float lowest = over_neighbours([](float a, float b) { return Min(a, b); }, -threshold);
    return Max(At(x, 0) - highest, lowest - At(x, 0)) >= 0;
  }

 private:
  TIEPOINT_INLINE float At(std::ptrdiff_t x, int dy) const {
    return upper_[dy + 1][x] - lower_[dy + 1][x];
  }

  std::array<const float*, 3> lower_, upper_;
  const float* finest_;
  const float* coarsest_;
};

// A run is as many adjacent samples as have their one-byte flags in a 64-bit word.
constexpr int kSamplesPerRun = 8;
using RunStarts = std::array<int, kPyramidStripColumns / kSamplesPerRun>;

// Lists the runs, among `count` samples, in which one reaches the threshold, and returns their
// number. In most photos few do.
TIEPOINT_INLINE int ListRunsWithContrast(const RowOfDifferences& row, int count, float threshold,
                                         RunStarts& starts) {
  std::array<std::uint8_t, kPyramidStripColumns> flags;
#pragma omp simd
  for (int x = 0; x < RoundUp(count, kRowAlignmentFloats); ++x)
    flags[x] = row.ReachesThreshold(x, threshold) ? 1 : 0;
  int listed = 0;
  for (int x = 0; x < count; x += kSamplesPerRun) {
    std::uint64_t word = 0;
    std::memcpy(&word, &flags[x], sizeof word);
    starts[listed] = x;
    listed += word != 0 ? 1 : 0;
  }
  return listed;
}

// Appends the extrema in row `y` of a region, from all searched levels, to `scratch.extrema`.
TIEPOINT_INLINE void FindExtremaInRow(const ScaleSpace& space,
                                      const DetectionThresholds& thresholds, int octave,
                                      const OctaveRegion& region, int y,
                                      ThreadDetectionScratch& scratch) {
  const int left = std::max(region.left, 1);
  const int count = std::min(region.right, space.octaves[octave].width - 1) - left;
  const auto row_of = [&](int level, int row) { return scratch.strip.Row(level, row); };
  const float threshold = thresholds.min_sample_contrast;
  RunStarts starts;
  // These are the flags of the listed runs, one after the other. They are as wide as the samples,
  // so that a run's fill one vector.
  std::array<std::int32_t, kPyramidStripColumns + 1> flags;
  for (int level = 1; level <= space.searched_levels_per_octave; ++level) {
    const RowOfDifferences row(scratch.strip, level, y, left);
    const int runs = ListRunsWithContrast(row, count, threshold, starts);
    for (int run = 0; run < runs; ++run) {
      const int start = starts[run];
#pragma omp simd
      for (int i = 0; i < kSamplesPerRun; ++i)
        flags[run * kSamplesPerRun + i] = row.IsLikelyExtremum(start + i, threshold) ? 1 : 0;
    }
    const int end = runs * kSamplesPerRun;
    // A sentinel ends the search for the next flag.
    flags[end] = 1;
    const auto next_flag = [&](int from) {
      const void* found = std::memchr(&flags[from], 1, (end + 1 - from) * sizeof flags[0]);
      return static_cast<int>(static_cast<const std::int32_t*>(found) - flags.data());
    };
    for (int i = next_flag(0); i < end; i = next_flag(i + 1)) {
      const int x = starts[i / kSamplesPerRun] + i % kSamplesPerRun;
      ScaleSpaceExtremum extremum{};
      if (x < count &&
          RefineExtremum(space, row_of, thresholds,
                         ExtremumCandidate::At(left + x, y, octave, level), extremum)) {
        scratch.extrema.push_back(extremum);
      }
    }
  }
}

}  // namespace

void FindExtrema(CpuExecutionOptions cpu, const ImageView& image, const ScaleSpace& space,
                 std::span<const SymmetricBlurKernel> taps, const DetectionThresholds& thresholds,
                 std::span<ThreadDetectionScratch> scratch) {
  for (ThreadDetectionScratch& own : scratch) {
    own.extrema.clear();
    own.extrema.reserve(InitialExtremumCapacity(space) / scratch.size());
  }
  ConvertToGrey(cpu, image, space);
  for (int octave = 0; octave < space.octave_count; ++octave) {
    const ImagePlaneLayout& layout = space.octaves[octave];
    const int across = DivideRoundingUp(layout.width, kPyramidStripColumns);
    const int down = Clamp(layout.height / kMinRowsPerOctaveRegion, 1, cpu.threads);
#pragma omp parallel for num_threads(cpu.threads) schedule(static)
    for (int i = 0; i < across * down; ++i) {
      const int left = i % across * kPyramidStripColumns;
      const OctaveRegion region{left, std::min(left + kPyramidStripColumns, layout.width),
                                layout.height * (i / across) / down,
                                layout.height * (i / across + 1) / down};
      ThreadDetectionScratch& own = scratch[omp_get_thread_num()];
      own.strip.BeginRegion(space, taps, octave, region);
      for (int top = region.top; top < region.bottom; top += kRowsBlurredTogether) {
        const int bottom = std::min(top + kRowsBlurredTogether, region.bottom);
        own.strip.ComputeRowsUpTo(bottom, cpu.instruction_set);
        for (int y = std::max(top, 1); y < std::min(bottom, layout.height - 1); ++y) {
          Vectorized(cpu.instruction_set,
                     [&] { FindExtremaInRow(space, thresholds, octave, region, y, own); });
        }
      }
    }
  }
}

}  // namespace tiepoint::sift
