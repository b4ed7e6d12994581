// A keypoint's gradients are gathered into flat lists, their votes worked out in vectors, and then
// counted one by one.

#include <algorithm>
#include <array>
#include <cmath>

#include "base/lanes.h"
#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

constexpr int kRun = 16;
constexpr int kListSize = 512;

template <class T>
using List = std::array<T, kListSize + kRun>;

// Offsets from the keypoint, and the gradients there.
struct Samples {
  alignas(64) List<float> dx, dy, gx, gy;
  int count = 0;

  // Whole vectors leave no slow remainder, and what lies past the count is never used.
  TIEPOINT_INLINE int padded_count() const { return RoundUp(count, kRun); }
};

// `span(y)` gives a row's first and last pixel. A run may read past the last: the next row, and
// the next level, always follow in memory.
template <class Span, class Count>
TIEPOINT_INLINE void Gather(const Plane& plane, const Extremum& at, const Window& window,
                            const Span& span, const Count& count) {
  Samples samples;
  const auto append = [&](const float* pixels, float dx, float dy) {
    const int to = samples.count;
#pragma omp simd
    for (int i = 0; i < kRun; ++i) {
      const Gradient gradient = GradientAt(pixels, plane.pitch, i);
      samples.dx[to + i] = dx + i;
      samples.dy[to + i] = dy;
      samples.gx[to + i] = gradient.x;
      samples.gy[to + i] = gradient.y;
    }
  };
  const auto flush = [&] {
    append(plane.Row(1) + 1, 0, 0);
    count(samples);
    samples.count = 0;
  };
  for (int y = window.top; y <= window.bottom; ++y) {
    const auto [left, right] = span(y);
    for (int x = left; x <= right; x += kRun) {
      if (samples.count + kRun > kListSize) flush();
      append(plane.Row(y) + x, x - at.x, y - at.y);
      samples.count += Min(kRun, right + 1 - x);
    }
  }
  flush();
}

// Neighbours vote for the same bins, and would wait for each other's sums.
template <class Work>
TIEPOINT_INLINE void Interleaved(int count, const Work& work) {
  constexpr int kParts = 4;
  const int part = count / kParts;
  for (int i = 0; i < part; ++i) {
#pragma GCC unroll 4
    for (int k = 0; k < kParts; ++k) work(i + k * part);
  }
  for (int i = kParts * part; i < count; ++i) work(i);
}

TIEPOINT_INLINE Orientations OrientLoops(const Plane& plane, const Extremum& at) {
  const OrientationFrame frame(at);
  const Window window(plane, at, frame.radius);
  std::array<float, kOrientationBins> lower_sums{};
  std::array<float, kOrientationBins> upper_sums{};
  const auto whole_row = [&](int /*y*/) { return std::pair(window.left, window.right); };
  Gather(plane, at, window, whole_row, [&](const Samples& samples) {
    List<int> bins;
    List<float> lower;
    List<float> upper;
    for (int i = 0; i < samples.padded_count(); ++i) {
      const OrientationVote vote =
          frame.Vote(samples.dx[i], samples.dy[i], {samples.gx[i], samples.gy[i]});
      bins[i] = vote.bin;
      lower[i] = vote.lower;
      upper[i] = vote.upper;
    }
    Interleaved(samples.count, [&](int i) {
      lower_sums[bins[i]] += lower[i];
      upper_sums[bins[i]] += upper[i];
    });
  });
  for (int bin = 0; bin < kOrientationBins; ++bin) lower_sums[WrapBin(bin + 1)] += upper_sums[bin];
  std::array<float, kOrientationBins> smoothed;
#pragma GCC unroll 36
  for (int bin = 0; bin < kOrientationBins; ++bin)
    smoothed[bin] = SmoothedBin(lower_sums.data(), bin);
  return PickOrientations(smoothed.data());
}

// The offsets dx in a row at which |slope * dx + offset| is within the cells.
class Slab {
 public:
  TIEPOINT_INLINE explicit Slab(float slope)
      : per_slope_(1 / std::copysign(Max(std::abs(slope), 1e-6f), slope)),
        half_width_(DescriptorFrame::kHalfWidth * std::abs(per_slope_)) {}

  TIEPOINT_INLINE void Clip(float offset, float& low, float& high) const {
    low = Clamp(-offset * per_slope_ - half_width_, low, high);
    high = Clamp(-offset * per_slope_ + half_width_, low, high);
  }

 private:
  float per_slope_;
  float half_width_;
};

// A vote's eight shares lie side by side at its index, and are moved to their bins at the end.
class CornerHistogram {
 public:
  TIEPOINT_INLINE void Add(const DescriptorVote& vote) {
    const auto split = [](float share, const Lanes& is_upper) {
      return (1 - is_upper) + share * (2 * is_upper - 1);
    };
    *reinterpret_cast<Lanes*>(corners_[vote.index].data()) +=
        vote.weight * split(vote.row_share, Lanes{0, 0, 0, 0, 1, 1, 1, 1}) *
        (split(vote.column_share, Lanes{0, 0, 1, 1, 0, 0, 1, 1}) *
         split(vote.bin_share, Lanes{0, 1, 0, 1, 0, 1, 0, 1}));
  }

  // For an index in the inner 4x4 cells. Before a first bin comes a ninth, where no vote begins.
  TIEPOINT_INLINE float Read(int index) const {
    float sum = 0;
#pragma GCC unroll 8
    for (int corner = 0; corner < kLanes; ++corner) {
      const int first = index - CellOffset(corner / 2) - corner % 2;
      sum += first >= 0 ? corners_[first][corner] : 0;
    }
    return sum;
  }

 private:
  alignas(32) std::array<std::array<float, kLanes>, kPaddedBins - kRowStride> corners_{};
};

TIEPOINT_INLINE void DescribeLoops(const Plane& plane, const Extremum& at, float angle,
                                   Normalization normalization, SiftDescriptor& descriptor) {
  const DescriptorFrame frame(at, angle);
  const Window window(plane, at, frame.radius);
  const Slab columns(frame.cosine);
  const Slab rows(-frame.sine);
  const auto within_cells = [&](int y) {
    float low = window.left - at.x;
    float high = window.right - at.x;
    columns.Clip((y - at.y) * frame.sine, low, high);
    rows.Clip((y - at.y) * frame.cosine, low, high);
    return std::pair(static_cast<int>(std::rint(at.x + low)),
                     static_cast<int>(std::rint(at.x + high)));
  };
  CornerHistogram histogram;
  Gather(plane, at, window, within_cells, [&](const Samples& samples) {
    List<int> indices;
    std::array<List<float>, 4> parts;
    for (int i = 0; i < samples.padded_count(); ++i) {
      const DescriptorVote vote =
          frame.Vote(samples.dx[i], samples.dy[i], {samples.gx[i], samples.gy[i]});
      indices[i] = vote.index;
      parts[0][i] = vote.weight;
      parts[1][i] = vote.row_share;
      parts[2][i] = vote.column_share;
      parts[3][i] = vote.bin_share;
    }
    Interleaved(samples.count, [&](int i) {
      histogram.Add({indices[i], parts[0][i], parts[1][i], parts[2][i], parts[3][i]});
    });
  });
  std::array<float, kSiftSize> values;
  for (int i = 0; i < kSiftSize; ++i) {
    values[i] = DescriptorElement(i, [&](int index) { return histogram.Read(index); });
  }
  Normalize(values, normalization, [](float sum) { return sum; }, descriptor.data());
}

}  // namespace

void Prefetch(const ScaleSpace& space, const Extremum& at, float radius_in_sigmas) {
  const Plane plane = space.Level(at.sample.octave, at.sample.level);
  const Window window(plane, at, radius_in_sigmas * at.sigma);
  for (int y = window.top; y <= window.bottom; ++y) {
    for (int x = window.left; x < window.right + kLineFloats; x += kLineFloats) {
      __builtin_prefetch(plane.Row(y) + x, 0, 2);
    }
  }
}

Orientations Orient(const ScaleSpace& space, const Extremum& at, InstructionSet set) {
  return Vectorized(
      set, [&] { return OrientLoops(space.Level(at.sample.octave, at.sample.level), at); });
}

void Describe(const ScaleSpace& space, const Extremum& at, float angle, Normalization normalization,
              InstructionSet set, SiftDescriptor& descriptor) {
  Vectorized(set, [&] {
    DescribeLoops(space.Level(at.sample.octave, at.sample.level), at, angle, normalization,
                  descriptor);
  });
}

}  // namespace tiepoint::sift
