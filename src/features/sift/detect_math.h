#pragma once

// From a sample of the difference of Gaussians to a ranked, sub-pixel extremum (Lowe, section 4).
// Difference l is Gaussian level l + 1 less level l, and extrema are sought in 1 to `levels`.

#include <cmath>
#include <cstdint>

#include "features/sift/scale_space.h"

namespace tiepoint::sift {

struct Thresholds {
  explicit Thresholds(const FeatureOptions& options)
      : peak(static_cast<float>(options.peak_threshold)),
        sample(0.8f * peak),
        edge(static_cast<float>(options.edge_threshold)),
        min_scale(static_cast<float>(options.min_scale)) {}

  float peak;
  float sample;  // A weaker sample will not reach `peak` by interpolation.
  float edge;
  float min_scale;
};

struct Candidate {
  std::uint16_t x;
  std::uint16_t y;
  std::uint16_t octave;
  std::uint16_t level;

  TIEPOINT_INLINE static Candidate At(int x, int y, int octave, int level) {
    return {static_cast<std::uint16_t>(x), static_cast<std::uint16_t>(y),
            static_cast<std::uint16_t>(octave), static_cast<std::uint16_t>(level)};
  }
};

// Room enough for any photo; a synthetic pattern can still make the lists grow.
inline std::size_t ExpectedExtrema(const ScaleSpace& space) {
  return 4096 + space.octaves[0].size() * space.levels / 128;
}

struct Extremum {
  float x;  // Position and blur, in pixels of the octave.
  float y;
  float sigma;
  float score;
  Candidate sample;  // Where it was found.
};

// A total order, so that the cap and the order of features never depend on who found them first.
TIEPOINT_INLINE bool Outranks(const Extremum& a, const Extremum& b) {
  if (a.score != b.score) return a.score > b.score;
  if (a.sample.octave != b.sample.octave) return a.sample.octave > b.sample.octave;
  if (a.sample.level != b.sample.level) return a.sample.level > b.sample.level;
  return a.sample.y != b.sample.y ? a.sample.y < b.sample.y : a.sample.x < b.sample.x;
}

// The 3x3x3 differences around a sample.
class Neighbourhood {
 public:
  // `row_of(level, y)` points at a row of a Gaussian level.
  template <class RowOf>
  TIEPOINT_INLINE Neighbourhood(const RowOf& row_of, int level, int x, int y) {
    for (int dy = 0; dy < 3; ++dy) {
      const float* lower = row_of(level - 1, y + dy - 1) + x - 1;
      for (int s = 0; s < 3; ++s) {
        const float* upper = row_of(level + s, y + dy - 1) + x - 1;
        for (int dx = 0; dx < 3; ++dx) values_[9 * s + 3 * dy + dx] = upper[dx] - lower[dx];
        lower = upper;
      }
    }
  }

  TIEPOINT_INLINE float operator()(int dx, int dy, int ds) const {
    return values_[kCentre + dx + 3 * dy + 9 * ds];
  }

  // Of equal neighbours only the first counts, so a blob centred between samples is found once.
  TIEPOINT_INLINE bool IsExtremum() const {
    const float sign = values_[kCentre] > 0 ? 1.0f : -1.0f;
    const float centre = sign * values_[kCentre];
    bool highest = true;
    for (int i = 0; i < 27; ++i) {
      highest &= i < kCentre ? centre > sign * values_[i] : centre >= sign * values_[i];
    }
    return highest;
  }

 private:
  static constexpr int kCentre = 13;
  std::array<float, 27> values_;
};

struct QuadraticFit {
  float dx;
  float dy;
  float ds;
  float peak;
  float trace;  // Of the spatial Hessian.
  float determinant;
};

// A singular fit gives offsets that are not finite, and the caller's comparisons reject those.
TIEPOINT_INLINE QuadraticFit FitQuadratic(const Neighbourhood& d) {
  const float gx = 0.5f * (d(1, 0, 0) - d(-1, 0, 0));
  const float gy = 0.5f * (d(0, 1, 0) - d(0, -1, 0));
  const float gs = 0.5f * (d(0, 0, 1) - d(0, 0, -1));
  const float xx = d(1, 0, 0) + d(-1, 0, 0) - 2 * d(0, 0, 0);
  const float yy = d(0, 1, 0) + d(0, -1, 0) - 2 * d(0, 0, 0);
  const float ss = d(0, 0, 1) + d(0, 0, -1) - 2 * d(0, 0, 0);
  const float xy = 0.25f * (d(1, 1, 0) - d(-1, 1, 0) - d(1, -1, 0) + d(-1, -1, 0));
  const float xs = 0.25f * (d(1, 0, 1) - d(-1, 0, 1) - d(1, 0, -1) + d(-1, 0, -1));
  const float ys = 0.25f * (d(0, 1, 1) - d(0, -1, 1) - d(0, 1, -1) + d(0, -1, -1));

  // The Hessian's adjugate.
  const float axx = yy * ss - ys * ys;
  const float axy = xs * ys - xy * ss;
  const float axs = xy * ys - xs * yy;
  const float ayy = xx * ss - xs * xs;
  const float ays = xy * xs - xx * ys;
  const float ass = xx * yy - xy * xy;
  const float scale = -1 / (xx * axx + xy * axy + xs * axs);
  const float dx = scale * (axx * gx + axy * gy + axs * gs);
  const float dy = scale * (axy * gx + ayy * gy + ays * gs);
  const float ds = scale * (axs * gx + ays * gy + ass * gs);
  return {dx, dy, ds, d(0, 0, 0) + 0.5f * (gx * dx + gy * dy + gs * ds), xx + yy, ass};
}

// Lowe's section 4.1 without the division; a saddle counts as an edge.
TIEPOINT_INLINE bool IsEdge(const QuadraticFit& fit, float ratio) {
  return ratio * fit.trace * fit.trace >= (ratio + 1) * (ratio + 1) * fit.determinant;
}

TIEPOINT_INLINE int StepTowards(float offset) {
  return offset > 0.6f ? 1 : offset < -0.6f ? -1 : 0;
}

// The finest scales of a large photo hold mostly sensor and JPEG noise, whose differences of
// Gaussians grow as 1 / sigma. Below 1/1400 of the long side, the peak threshold grows with them.
TIEPOINT_INLINE float NoiseFactor(const ScaleSpace& space, float working_sigma) {
  return Max(1.0f, Max(space.working.width, space.working.height) / (1400 * working_sigma));
}

// Mostly by scale: coarse features survive wide baselines, and give a mapper the most points.
TIEPOINT_INLINE float Score(float working_sigma, float peak) {
  return working_sigma * sqrtf(sqrtf(fabsf(peak)));
}

constexpr int kMostMoves = 4;  // Of one pixel each, from a candidate to its extremum.

// The candidate must be at least one pixel inside its octave, whose rows `row_of` gives.
template <class RowOf>
TIEPOINT_INLINE bool Refine(const ScaleSpace& space, const RowOf& row_of,
                            const Thresholds& thresholds, Candidate candidate, Extremum& extremum) {
  constexpr float kMostOffset = 1.5f;
  const int octave = candidate.octave;
  const int level = candidate.level;
  int x = candidate.x;
  int y = candidate.y;
  QuadraticFit fit{};
  for (int moves = 0;; ++moves) {
    const Neighbourhood around(row_of, level, x, y);
    // Another extremum on the way is found in its own right.
    if (around.IsExtremum() != (x == candidate.x && y == candidate.y)) return false;
    fit = FitQuadratic(around);
    const int next_x = Clamp(x + StepTowards(fit.dx), 1, space.octaves[octave].width - 2);
    const int next_y = Clamp(y + StepTowards(fit.dy), 1, space.octaves[octave].height - 2);
    if (moves == kMostMoves || (next_x == x && next_y == y)) break;
    x = next_x;
    y = next_y;
  }
  const bool settled =
      fabsf(fit.dx) < kMostOffset && fabsf(fit.dy) < kMostOffset && fabsf(fit.ds) < kMostOffset;
  const bool inside = Min(x + fit.dx, y + fit.dy) >= 0 &&
                      x + fit.dx <= space.octaves[octave].width - 1 &&
                      y + fit.dy <= space.octaves[octave].height - 1;
  if (!settled || !inside || IsEdge(fit, thresholds.edge)) return false;

  const float sigma = space.initial_blur * exp2f((level + fit.ds) / space.levels);
  const float working_sigma = sigma * space.Step(octave);
  extremum = {x + fit.dx, y + fit.dy, sigma, Score(working_sigma, fit.peak), candidate};
  return fabsf(fit.peak) >= thresholds.peak * NoiseFactor(space, working_sigma) &&
         working_sigma * space.shrink_x >= thresholds.min_scale;
}

}  // namespace tiepoint::sift
