#include <algorithm>
#include <array>
#include <cmath>

#include "features/sift/cpu.h"

// Votes are worked out in vectors, a run of pixels at a time, and then counted one by one.

namespace tiepoint::sift {
namespace {

constexpr int kRun = 16;

// Calls work(x, count) for runs of at most kRun pixels from `left` to `right`. Each may
// read a whole run: the next row, and the next level, always follow in memory.
template <class Work>
TIEPOINT_INLINE void ForEachRun(int left, int right, const Work& work) {
  for (int x = left; x <= right; x += kRun) work(x, std::min(kRun, right + 1 - x));
}

TIEPOINT_INLINE Orientations OrientLoops(const Plane& plane, const Extremum& at) {
  const OrientationFrame frame(at);
  const Window window(plane, at, frame.radius);
  std::array<float, kOrientationBins + 1> histogram{};
  for (int y = window.top; y <= window.bottom; ++y) {
    const float* row = plane.Row(y);
    ForEachRun(window.left, window.right, [&](int x, int count) {
      std::array<int, kRun> bins;
      std::array<float, kRun> lower;
      std::array<float, kRun> upper;
      for (int i = 0; i < kRun; ++i) {
        const OrientationVote vote =
            frame.Vote(x + i - at.x, y - at.y, GradientAt(row + x, plane.pitch, i));
        bins[i] = vote.bin;
        lower[i] = vote.lower;
        upper[i] = vote.upper;
      }
      for (int i = 0; i < count; ++i) {
        histogram[bins[i]] += lower[i];
        histogram[bins[i] + 1] += upper[i];
      }
    });
  }
  histogram[0] += histogram[kOrientationBins];
  std::array<float, kOrientationBins> smoothed;
  for (int bin = 0; bin < kOrientationBins; ++bin)
    smoothed[bin] = SmoothedBin(histogram.data(), bin);
  return PickOrientations(smoothed.data());
}

// Narrows [low, high] to the dx at which |slope * dx + offset| is within the cells.
TIEPOINT_INLINE void ClipToCells(float slope, float offset, float& low, float& high) {
  if (std::abs(slope) < 1e-6f) return;
  const float one = (-DescriptorFrame::kHalfWidth - offset) / slope;
  const float other = (DescriptorFrame::kHalfWidth - offset) / slope;
  low = Clamp(Min(one, other), low, high);
  high = Clamp(Max(one, other), low, high);
}

TIEPOINT_INLINE void DescribeLoops(const Plane& plane, const Extremum& at, float angle,
                                   Normalization normalization, Descriptor& descriptor) {
  const DescriptorFrame frame(at, angle);
  const Window window(plane, at, frame.radius);
  std::array<float, kPaddedBins> padded{};
  for (int y = window.top; y <= window.bottom; ++y) {
    const float dy = y - at.y;
    float low = window.left - at.x;
    float high = window.right - at.x;
    ClipToCells(frame.cosine, dy * frame.sine, low, high);
    ClipToCells(-frame.sine, dy * frame.cosine, low, high);
    const float* row = plane.Row(y);
    const int left = static_cast<int>(std::rint(at.x + low));
    const int right = static_cast<int>(std::rint(at.x + high));
    ForEachRun(left, right, [&](int x, int count) {
      std::array<int, kRun> indices;
      std::array<std::array<float, 2 * kRun>, kVoteCells> shares;
      for (int i = 0; i < kRun; ++i) {
        const DescriptorVote vote =
            frame.Vote(x + i - at.x, dy, GradientAt(row + x, plane.pitch, i));
        indices[i] = vote.index;
        Spread(vote, [&](int cell, float lower, float upper) {
          shares[cell][2 * i] = lower;
          shares[cell][2 * i + 1] = upper;
        });
      }
      for (int i = 0; i < count; ++i) {
        for (int cell = 0; cell < kVoteCells; ++cell) {
          float* bins = &padded[indices[i] + CellOffset(cell)];
          bins[0] += shares[cell][2 * i];
          bins[1] += shares[cell][2 * i + 1];
        }
      }
    });
  }
  std::array<float, kDescriptorSize> values;
  for (int i = 0; i < kDescriptorSize; ++i) {
    values[i] = DescriptorElement(i, [&](int index) { return padded[index]; });
  }
  Normalize(values, normalization, [](float sum) { return sum; }, descriptor.data());
}

}  // namespace

Orientations Orient(const ScaleSpace& space, const Extremum& at, InstructionSet set) {
  return Vectorized(
      set, [&] { return OrientLoops(space.Level(at.sample.octave, at.sample.level), at); });
}

void Describe(const ScaleSpace& space, const Extremum& at, float angle, Normalization normalization,
              InstructionSet set, Descriptor& descriptor) {
  Vectorized(set, [&] {
    DescribeLoops(space.Level(at.sample.octave, at.sample.level), at, angle, normalization,
                  descriptor);
  });
}

}  // namespace tiepoint::sift
