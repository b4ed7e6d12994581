#include <omp.h>

#include <algorithm>
#include <cstring>

#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

constexpr int kBandRows = 64;

// The last three rows of each difference of Gaussians.
class DifferenceRows {
 public:
  DifferenceRows(const ScaleSpace& space, int octave, float* storage)
      : space_(space), octave_(octave), storage_(storage) {}

  TIEPOINT_INLINE float* Row(int level, int y) const {
    return storage_ +
           static_cast<std::ptrdiff_t>(3 * level + y % 3) * space_.octaves[octave_].pitch;
  }

  TIEPOINT_INLINE void Compute(int y) const {
    const int width = space_.octaves[octave_].width;
    for (int level = 0; level < space_.levels + 2; ++level) {
      const float* lower = space_.Level(octave_, level).Row(y);
      const float* upper = space_.Level(octave_, level + 1).Row(y);
      float* difference = Row(level, y);
#pragma omp simd
      for (int x = 0; x < width; ++x) difference[x] = upper[x] - lower[x];
    }
  }

 private:
  const ScaleSpace& space_;
  int octave_;
  float* storage_;
};

// Compares with 10 of the 26 neighbours, which leaves few samples for the full test.
TIEPOINT_INLINE void FlagLikelyExtrema(const DifferenceRows& rows, int level, int y, int width,
                                       float threshold, std::uint8_t* flags) {
  const float* above = rows.Row(level, y - 1);
  const float* row = rows.Row(level, y);
  const float* below = rows.Row(level, y + 1);
  const float* finer = rows.Row(level - 1, y);
  const float* coarser = rows.Row(level + 1, y);
#pragma omp simd
  for (int x = 1; x < width - 1; ++x) {
    const auto over_neighbours = [&](auto pick, float limit) {
      const float upper = pick(pick(above[x - 1], above[x]), pick(above[x + 1], row[x - 1]));
      const float lower = pick(pick(below[x - 1], below[x]), pick(below[x + 1], row[x + 1]));
      return pick(pick(upper, lower), pick(pick(finer[x], coarser[x]), limit));
    };
    const float highest = over_neighbours([](float a, float b) { return Max(a, b); }, threshold);
    const float lowest = over_neighbours([](float a, float b) { return Min(a, b); }, -threshold);
    flags[x] = Max(row[x] - highest, lowest - row[x]) >= 0 ? 1 : 0;
  }
}

TIEPOINT_INLINE void SearchBand(const ScaleSpace& space, const Thresholds& thresholds, int octave,
                                int top, CpuScratch& scratch) {
  const int width = space.octaves[octave].width;
  const int bottom = std::min(top + kBandRows, space.octaves[octave].height - 1);
  const DifferenceRows rows(space, octave, scratch.rows.data());
  std::uint8_t* const flags = scratch.flags.data();
  rows.Compute(top - 1);
  rows.Compute(top);
  for (int y = top; y < bottom; ++y) {
    rows.Compute(y + 1);
    for (int level = 1; level <= space.levels; ++level) {
      FlagLikelyExtrema(rows, level, y, width, thresholds.sample, flags);
      flags[width - 1] = 1;  // Ends the search below.
      const auto next_flag = [&](int from) {
        return static_cast<int>(
            static_cast<std::uint8_t*>(std::memchr(flags + from, 1, width - from)) - flags);
      };
      for (int x = next_flag(1); x < width - 1; x = next_flag(x + 1)) {
        Extremum extremum{};
        if (Refine(space, thresholds, Candidate::At(x, y, octave, level), extremum)) {
          scratch.extrema.push_back(extremum);
        }
      }
    }
  }
}

}  // namespace

void FindExtrema(Cpu cpu, const ScaleSpace& space, const Thresholds& thresholds,
                 std::span<CpuScratch> scratch) {
  const std::size_t pitch = space.octaves[0].pitch;
  for (CpuScratch& own : scratch) {
    own.rows.resize(3 * pitch * (space.levels + 2));
    own.flags.resize(pitch);
    own.extrema.clear();
    own.extrema.reserve(ExpectedExtrema(space) / scratch.size());
  }
  for (int octave = 0; octave < space.octave_count; ++octave) {
#pragma omp parallel for num_threads(cpu.threads) schedule(static, 1)
    for (int top = 1; top < space.octaves[octave].height - 1; top += kBandRows) {
      CpuScratch& own = scratch[omp_get_thread_num()];
      Vectorized(cpu.set, [&] { SearchBand(space, thresholds, octave, top, own); });
    }
  }
}

}  // namespace tiepoint::sift
