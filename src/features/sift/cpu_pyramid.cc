#include <omp.h>

#include <algorithm>
#include <array>

#include "base/lanes.h"
#include "features/grey.h"
#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

constexpr int kBandRows =
    8;  // Filtered together, while their source rows are in the nearest cache.
constexpr int kMargin = RoundUp(kMaxBlurRadius, kRowAlignment);

// Filters kRowAlignment adjacent samples; `source(k)` points at those k steps from the centre.
template <class Source>
TIEPOINT_INLINE void FilterChunk(const Taps& taps, const Source& source, float* out) {
  constexpr int kVectors = kRowAlignment / kLanes;
  Lanes sums[kVectors];
  const Lanes* centre = reinterpret_cast<const Lanes*>(source(0));
  for (int i = 0; i < kVectors; ++i) sums[i] = taps.weights[0] * centre[i];
  for (int k = 1; k <= taps.radius; ++k) {
    const Lanes* before = reinterpret_cast<const Lanes*>(source(-k));
    const Lanes* after = reinterpret_cast<const Lanes*>(source(k));
    for (int i = 0; i < kVectors; ++i) sums[i] += taps.weights[k] * (before[i] + after[i]);
  }
  for (int i = 0; i < kVectors; ++i) reinterpret_cast<Lanes*>(out)[i] = sums[i];
}

// Rows `top` to `top + kBandRows`: down the columns into scratch, then along its rows.
TIEPOINT_INLINE void BlurBand(const Plane& in, const Taps& taps, int top, float* scratch,
                              const Plane& out) {
  const int rows = std::min(kBandRows, in.height - top);
  const Plane band{scratch + kMargin, in.width, rows, in.pitch + 2 * kMargin};
  std::array<const float*, kBandRows + 2 * kMaxBlurRadius> sources;
  for (int i = 0; i < rows + 2 * taps.radius; ++i)
    sources[i] = in.ClampedRow(top + i - taps.radius);

  for (int x = 0; x < in.width; x += kRowAlignment) {
    for (int y = 0; y < rows; ++y) {
      const float* const* centre = &sources[y + taps.radius];
      FilterChunk(taps, [&](int k) { return centre[k] + x; }, band.Row(y) + x);
    }
  }
  for (int y = 0; y < rows; ++y) {
    float* row = band.Row(y);
    std::fill(row - kMargin, row, row[0]);
    std::fill(row + in.width, row + in.pitch + kMargin, row[in.width - 1]);
    for (int x = 0; x < in.width; x += kRowAlignment) {
      FilterChunk(taps, [&](int k) { return row + x + k; }, out.Row(top + y) + x);
    }
  }
}

void Blur(Cpu cpu, const Plane& in, const Taps& taps, std::span<CpuScratch> scratch,
          const Plane& out) {
#pragma omp parallel for num_threads(cpu.threads) schedule(static)
  for (int top = 0; top < in.height; top += kBandRows) {
    float* rows = scratch[omp_get_thread_num()].rows.data();
    Vectorized(cpu.set, [&] { BlurBand(in, taps, top, rows, out); });
  }
}

// Calls fill(y, row) for each row, and clears the padding that the filters read.
template <class Fill>
void FillRows(Cpu cpu, const Plane& out, const Fill& fill) {
#pragma omp parallel for num_threads(cpu.threads) schedule(static)
  for (int y = 0; y < out.height; ++y) {
    Vectorized(cpu.set, [&] { fill(y, out.Row(y)); });
    std::fill(out.Row(y) + out.width, out.Row(y) + out.pitch, 0.0f);
  }
}

void ConvertToGrey(Cpu cpu, const ImageView& image, const ScaleSpace& space) {
  const Plane out = space.Working();
  if (out.width == image.width && out.height == image.height) {
    FillRows(cpu, out, [image](int y, float* row) {
      for (int x = 0; x < image.width; ++x) row[x] = GreyAt(image, x, y);
    });
  } else {
    FillRows(cpu, out, [&](int y, float* row) {
      for (int x = 0; x < out.width; ++x) {
        row[x] = ShrunkGreyAt(image, space.shrink_x, space.shrink_y, x, y);
      }
    });
  }
}

template <int kFactor>
void Upsample(Cpu cpu, const Plane& in, const Plane& out) {
  FillRows(cpu, out, [in](int y, float* row) {
    const float* above = in.Row(y / kFactor);
    const float* below = in.ClampedRow(y / kFactor + 1);
    const float down = static_cast<float>(y % kFactor) / kFactor;
    const auto column = [&](std::ptrdiff_t x) { return above[x] + down * (below[x] - above[x]); };
    const std::ptrdiff_t last = in.width - 1;
    for (std::ptrdiff_t x = 0; x < last; ++x) {
      const float left = column(x);
      const float rise = (column(x + 1) - left) / kFactor;
      for (int i = 0; i < kFactor; ++i) row[x * kFactor + i] = left + i * rise;
    }
    row[last * kFactor] = column(last);
  });
}

void Decimate(Cpu cpu, const Plane& in, const Plane& out) {
  FillRows(cpu, out, [&](int y, float* row) {
    const float* source = in.Row(2 * y);
    for (std::ptrdiff_t x = 0; x < out.width; ++x) row[x] = source[2 * x];
  });
}

}  // namespace

void BuildPyramid(Cpu cpu, const ImageView& image, const ScaleSpace& space,
                  std::span<const Taps> taps, std::span<CpuScratch> scratch) {
  const std::size_t band_size = std::size_t{kBandRows} * (space.octaves[0].pitch + 2 * kMargin);
  for (CpuScratch& own : scratch) own.rows.resize(band_size);

  ConvertToGrey(cpu, image, space);
  // Level 1 is free until level 0 has been made.
  const Plane unblurred = space.upsampling == 1 ? space.Working() : space.Level(0, 1);
  if (space.upsampling == 2) Upsample<2>(cpu, space.Working(), unblurred);
  if (space.upsampling == 4) Upsample<4>(cpu, space.Working(), unblurred);
  if (space.upsampling == 8) Upsample<8>(cpu, space.Working(), unblurred);
  Blur(cpu, unblurred, taps[0], scratch, space.Level(0, 0));

  for (int octave = 0; octave < space.octave_count; ++octave) {
    if (octave > 0) Decimate(cpu, space.Level(octave - 1, space.levels), space.Level(octave, 0));
    for (int level = 1; level < space.levels + 3; ++level) {
      Blur(cpu, space.Level(octave, level - 1), taps[level], scratch, space.Level(octave, level));
    }
  }
}

}  // namespace tiepoint::sift
