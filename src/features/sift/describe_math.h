#pragma once

// Orientations and descriptors (Lowe, sections 5 and 6), in COLMAP's conventions.
//
// A pixel at offset (dx, dy) from a keypoint of angle t lies at u = (dx cos t + dy sin t) / 3
// sigma, v = (-dx sin t + dy cos t) / 3 sigma: in column u + 1.5 and row v + 1.5 of the 4x4 cells.
// Its gradient, of angle p, falls in bin (t - p) * 4 / pi, modulo 8. The element is 32 * row + 8 *
// column + bin.

#include <array>
#include <cmath>
#include <cstdint>

#include "base/feature_types.h"
#include "features/fast_math.h"
#include "features/sift/detect_math.h"
#include "tiepoint/features.h"

namespace tiepoint::sift {

// The pixels around an extremum that have all four neighbours; the ends are included.
struct Window {
  TIEPOINT_INLINE Window(const Plane& plane, const Extremum& at, float radius)
      : left(Max(1, static_cast<int>(ceilf(at.x - radius)))),
        right(Min(plane.width - 2, static_cast<int>(at.x + radius))),
        top(Max(1, static_cast<int>(ceilf(at.y - radius)))),
        bottom(Min(plane.height - 2, static_cast<int>(at.y + radius))) {}

  int left;
  int right;
  int top;
  int bottom;
};

struct Gradient {
  float x;
  float y;
};

TIEPOINT_INLINE Gradient GradientAt(const float* row, int pitch, int x) {
  return {row[x + 1] - row[x - 1], row[x + pitch] - row[x - pitch]};
}

// ---- Orientation

constexpr int kOrientationBins = 36;

struct Orientations {
  int count;  // 1 or 2.
  std::array<float, 2> angles;
};

// To be shared between `bin` and the next.
struct OrientationVote {
  int bin;
  float lower;
  float upper;
};

class OrientationFrame {
 public:
  TIEPOINT_INLINE explicit OrientationFrame(const Extremum& at)
      : radius(4.5f * at.sigma), falloff_(4.5f / (radius * radius)) {}

  TIEPOINT_INLINE OrientationVote Vote(float dx, float dy, Gradient gradient) const {
    const float t = (dx * dx + dy * dy) * falloff_;
    const float magnitude = sqrtf(gradient.x * gradient.x + gradient.y * gradient.y);
    const float weight = t < 4.5f ? Decay(t) * magnitude : 0;
    const float position = kOrientationBins * AngleInTurns(gradient.x, gradient.y);
    const int bin = Min(static_cast<int>(position), kOrientationBins - 1);
    const float upper = weight * (position - bin);
    return {bin, weight - upper, upper};
  }

  float radius;  // Three standard deviations of the Gaussian weight.

 private:
  float falloff_;
};

TIEPOINT_INLINE int WrapBin(int bin) { return (bin + kOrientationBins) % kOrientationBins; }

// Six passes of a three-bin box filter, in one.
TIEPOINT_INLINE float SmoothedBin(const float* histogram, int bin) {
  constexpr std::array<float, 7> kWeights{141, 126, 90, 50, 21, 6, 1};
  float sum = kWeights[0] * histogram[bin];
  for (int i = 1; i < 7; ++i) {
    sum += kWeights[i] * (histogram[WrapBin(bin - i)] + histogram[WrapBin(bin + i)]);
  }
  return sum;
}

TIEPOINT_INLINE float PeakAngle(const float* smoothed, int bin) {
  const float before = smoothed[WrapBin(bin - 1)];
  const float after = smoothed[WrapBin(bin + 1)];
  const float curvature = before + after - 2 * smoothed[bin];
  const float offset = curvature < 0 ? 0.5f * (before - after) / curvature : 0;
  return (bin + offset) * (kTurn / kOrientationBins);
}

// The highest peak, and the next if it reaches 80% of that.
TIEPOINT_INLINE Orientations PickOrientations(const float* smoothed) {
  int best = 0;
  for (int bin = 1; bin < kOrientationBins; ++bin) {
    if (smoothed[bin] > smoothed[best]) best = bin;
  }
  int second = -1;
  float to_beat = 0.8f * smoothed[best];
  for (int bin = 0; bin < kOrientationBins; ++bin) {
    const float value = smoothed[bin];
    if (bin != best && value > to_beat && value > smoothed[WrapBin(bin - 1)] &&
        value > smoothed[WrapBin(bin + 1)]) {
      second = bin;
      to_beat = value;
    }
  }
  if (second < 0) return {1, {PeakAngle(smoothed, best), 0}};
  return {2, {PeakAngle(smoothed, best), PeakAngle(smoothed, second)}};
}

TIEPOINT_INLINE Keypoint ToKeypoint(const ScaleSpace& space, const Extremum& at, float angle) {
  const float step = space.Step(at.sample.octave);
  return {(at.x * step + 0.5f) * space.shrink_x, (at.y * step + 0.5f) * space.shrink_y,
          at.sigma * step * space.shrink_x, angle};
}

// ---- Descriptor

// Votes go into a histogram with a rim of cells and a ninth bin, so that none needs a bounds check.
constexpr int kColumnStride = 9;
constexpr int kRowStride = 6 * kColumnStride;
constexpr int kPaddedBins = 6 * kRowStride;

// To be shared between two rows, two columns and two bins, of which `index` is the first.
struct DescriptorVote {
  int index;
  float weight;  // 0 outside the cells.
  float row_share;
  float column_share;
  float bin_share;
};

class DescriptorFrame {
 public:
  TIEPOINT_INLINE DescriptorFrame(const Extremum& at, float angle)
      : cosine(cosf(angle) / (3 * at.sigma)),
        sine(sinf(angle) / (3 * at.sigma)),
        radius(kHalfWidth * 9 * at.sigma * at.sigma * (fabsf(cosine) + fabsf(sine))),
        per_length_(3 * at.sigma) {}

  TIEPOINT_INLINE bool Covers(float dx, float dy) const {
    return Max(fabsf(dx * cosine + dy * sine), fabsf(dy * cosine - dx * sine)) < kReach;
  }

  TIEPOINT_INLINE DescriptorVote Vote(float dx, float dy, Gradient gradient) const {
    const float u = Clamp(dx * cosine + dy * sine, -kReach, kReach);
    const float v = Clamp(dy * cosine - dx * sine, -kReach, kReach);
    const float along = gradient.x * cosine + gradient.y * sine;
    const float across = gradient.x * sine - gradient.y * cosine;
    const float magnitude = per_length_ * sqrtf(along * along + across * across);
    const float position = 8 * AngleInTurns(along, across);
    const int bin = Min(static_cast<int>(position), 7);
    const int column = static_cast<int>(u + kHalfWidth);
    const int row = static_cast<int>(v + kHalfWidth);
    const bool inside = Max(fabsf(u), fabsf(v)) < kReach;
    return {row * kRowStride + column * kColumnStride + bin,
            inside ? magnitude * Decay(0.125f * (u * u + v * v)) : 0, v + kHalfWidth - row,
            u + kHalfWidth - column, position - bin};
  }

  static constexpr float kHalfWidth = 2.5f;  // In cells, to where the outer cells' weight ends.
  float cosine;                              // Both in cells per pixel.
  float sine;
  float radius;  // Of the upright square around the cells, in pixels.

 private:
  static constexpr float kReach = 2.4999f;
  float per_length_;
};

// Of a vote's four cells, from its first.
TIEPOINT_INLINE int CellOffset(int cell) {
  return cell / 2 * kRowStride + cell % 2 * kColumnStride;
}

// `padded(index)` reads the padded histogram.
template <class Read>
TIEPOINT_INLINE float DescriptorElement(int element, const Read& padded) {
  const int cell = (element / 32 + 1) * kRowStride + (element / 8 % 4 + 1) * kColumnStride;
  const int bin = element % 8;
  return padded(cell + bin) + (bin == 0 ? padded(cell + 8) : 0);
}

// Turns raw elements into bytes. A caller may hold only kCount of the 128: `total(x)` must then add
// up the x of all who hold the rest.
template <std::size_t kCount, class Total>
TIEPOINT_INLINE void Normalize(std::array<float, kCount> values, Normalization normalization,
                               const Total& total, std::uint8_t* bytes) {
  float squares = 0;
  for (const float value : values) squares += value * value;
  const float ceiling = 0.2f * sqrtf(total(squares));

  // Either way, the result is the square root of each term's share of the sum.
  float sum = 0;
  for (float& value : values) {
    value = Min(value, ceiling);
    if (normalization == Normalization::kL2) value *= value;
    sum += value;
  }
  const float per_sum = 1 / Max(total(sum), 1e-30f);
  for (std::size_t i = 0; i < kCount; ++i) {
    const float scaled = kSiftNorm * sqrtf(values[i] * per_sum);
    bytes[i] = static_cast<std::uint8_t>(Min(scaled + 0.5f, 255.0f));
  }
}

}  // namespace tiepoint::sift
