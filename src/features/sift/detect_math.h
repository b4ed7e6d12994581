#pragma once

// SIFT's detector, from a sample of the difference of Gaussians to a ranked, sub-pixel extremum
// (Lowe 2004, sections 3.1 and 4). This header also compiles as OpenCL C; see base/portable.h.
//
// Difference l is Gaussian level l + 1 minus level l. A candidate is a sample of differences 1 to
// `levels` that lies above, or below, all 26 of its neighbours. With the gradient g and the Hessian
// H of the differences D over (x, y, level), a quadratic fit places the extremum at
//
//   offset = -H^-1 g,  where it has the value  peak = D + g . offset / 2.
//
// It is kept if |peak| reaches a threshold and it does not lie on an edge. Unlike the paper's, the
// fit moves to another sample only within its level, and only for an offset above 0.6. The paper
// has neither the threshold that rises at fine scales, FineScaleThresholdFactor(), nor the ranking,
// ExtremumRankingScore().

#ifdef __cplusplus
#include "base/portable.h"
#include "features/sift/scale_space.h"

namespace tiepoint::sift {

// The peak threshold with which the automatic one starts. It is COLMAP's.
constexpr double kStandardPeakThreshold = 0.02 / 3;
#endif

// The limits that an extremum must pass, converted from the options to floats.
struct DetectionThresholds {
#ifdef __cplusplus
  // `automatic_threshold` serves as the peak threshold if the options have none.
  DetectionThresholds(const FeatureOptions& options, double automatic_threshold)
      : min_peak_contrast(static_cast<float>(options.peak_threshold.value_or(automatic_threshold))),
        min_sample_contrast(0.8f * min_peak_contrast),
        max_curvature_ratio(static_cast<float>(options.edge_threshold)),
        min_sigma_px(static_cast<float>(options.min_scale)) {}
#endif

  // The smallest absolute difference of Gaussians at the fitted extremum.
  float min_peak_contrast;
  // The smallest absolute difference at a sample that is refined. A weaker one is unlikely to reach
  // `min_peak_contrast` by interpolation.
  float min_sample_contrast;
  // The largest ratio of the two principal curvatures.
  float max_curvature_ratio;
  // The smallest sigma, in pixels of the full-size image.
  float min_sigma_px;
};

// The integer coordinates of a sample of the difference of Gaussians that may be an extremum.
struct ExtremumCandidate {
  uint16_t x;
  uint16_t y;
  uint16_t octave;
  uint16_t level;

#ifdef __cplusplus
  TIEPOINT_INLINE static ExtremumCandidate At(int x, int y, int octave, int level) {
    return {static_cast<std::uint16_t>(x), static_cast<std::uint16_t>(y),
            static_cast<std::uint16_t>(octave), static_cast<std::uint16_t>(level)};
  }
#endif
};

// A refined extremum of the difference of Gaussians, which becomes one or two keypoints.
struct ScaleSpaceExtremum {
  // The position and the scale are in pixels of the extremum's octave.
  float x;
  float y;
  float sigma;
  // The absolute difference of Gaussians at the extremum.
  float contrast;
  // The value of ExtremumRankingScore(), by which extrema are ranked.
  float score;
  // The sample at which refinement began.
  struct ExtremumCandidate start_sample;
};

// Returns the distance between an octave's samples, in working pixels.
TIEPOINT_INLINE float SampleSpacingOf(TIEPOINT_CONST_REF(ScaleSpace) space, int octave) {
  return (float)(1 << octave) / space.first_octave_upsampling;
}

// The 3x3x3 differences of Gaussians around a sample. x runs fastest, then y, and then the level.
struct DogNeighbourhood {
  float values[27];
};
TIEPOINT_INTEGER(kDogCentreIndex, 13);

// The functions that read the pyramid take a `RowOf`, for which GaussianRow(row_of, level, y)
// returns row `y` of one of an octave's Gaussian levels. In C++ it is any function of those two
// numbers, and in OpenCL a structure that opencl_scale_space.cl defines.
#ifdef __cplusplus
#define TIEPOINT_FOR_ANY_ROW_OF template <class RowOf>
template <class RowOf>
TIEPOINT_INLINE const float* GaussianRow(const RowOf& row_of, int level, int y) {
  return row_of(level, y);
}
#else
#define TIEPOINT_FOR_ANY_ROW_OF
#endif

TIEPOINT_FOR_ANY_ROW_OF
TIEPOINT_INLINE struct DogNeighbourhood ReadDogNeighbourhood(TIEPOINT_CONST_REF(RowOf) row_of,
                                                             int level, int x, int y) {
  struct DogNeighbourhood around;
  for (int dy = 0; dy < 3; ++dy) {
    const TIEPOINT_GLOBAL float* lower = GaussianRow(row_of, level - 1, y + dy - 1) + x - 1;
    for (int s = 0; s < 3; ++s) {
      const TIEPOINT_GLOBAL float* upper = GaussianRow(row_of, level + s, y + dy - 1) + x - 1;
      for (int dx = 0; dx < 3; ++dx) around.values[9 * s + 3 * dy + dx] = upper[dx] - lower[dx];
      lower = upper;
    }
  }
  return around;
}

// Returns the difference at an offset of -1, 0 or 1 in x, in y and in level.
TIEPOINT_INLINE float DogAt(TIEPOINT_CONST_REF(DogNeighbourhood) around, int dx, int dy, int ds) {
  return around.values[kDogCentreIndex + dx + 3 * dy + 9 * ds];
}

// Returns whether the centre is a positive maximum or a negative minimum. Of equal neighbours only
// the first counts, so a blob centred between samples is found once.
TIEPOINT_INLINE bool IsCentreAnExtremum(TIEPOINT_CONST_REF(DogNeighbourhood) around) {
  const float sign = around.values[kDogCentreIndex] > 0 ? 1.0f : -1.0f;
  const float centre = sign * around.values[kDogCentreIndex];
  bool is_extremum = true;
  for (int i = 0; i < 27; ++i) {
    const float other = sign * around.values[i];
    is_extremum &= i < kDogCentreIndex ? centre > other : centre >= other;
  }
  return is_extremum;
}

// Returns whether a sample is less extreme than one at the same place in an adjacent level.
// `gaussians` has that place's values in the four Gaussian levels around the sample, finest first.
// This rules out most of the extrema within a level, with a third of the reads of the full test.
TIEPOINT_INLINE bool IsExceededInAdjacentLevel(const float* gaussians) {
  const float finer = gaussians[1] - gaussians[0];
  const float centre = gaussians[2] - gaussians[1];
  const float coarser = gaussians[3] - gaussians[2];
  if (centre > 0) return centre < fmaxf(finer, coarser);
  return centre > fminf(finer, coarser);
}

// The extremum of the quadratic that fits a DogNeighbourhood.
struct DogQuadraticFit {
  // The offset from the centre sample, in pixels across and down, and in levels.
  float offset_x;
  float offset_y;
  float offset_level;
  // The difference of Gaussians at the extremum.
  float peak_value;
  // The trace and the determinant are those of the 2x2 Hessian over x and y.
  float hessian_trace;
  float hessian_determinant;
};

// Fits the quadratic by central differences. A singular Hessian gives offsets that are not finite,
// which the caller's comparisons reject.
TIEPOINT_INLINE struct DogQuadraticFit FitQuadratic(TIEPOINT_CONST_REF(DogNeighbourhood) d) {
  const float gx = 0.5f * (DogAt(d, 1, 0, 0) - DogAt(d, -1, 0, 0));
  const float gy = 0.5f * (DogAt(d, 0, 1, 0) - DogAt(d, 0, -1, 0));
  const float gs = 0.5f * (DogAt(d, 0, 0, 1) - DogAt(d, 0, 0, -1));
  const float xx = DogAt(d, 1, 0, 0) + DogAt(d, -1, 0, 0) - 2 * DogAt(d, 0, 0, 0);
  const float yy = DogAt(d, 0, 1, 0) + DogAt(d, 0, -1, 0) - 2 * DogAt(d, 0, 0, 0);
  const float ss = DogAt(d, 0, 0, 1) + DogAt(d, 0, 0, -1) - 2 * DogAt(d, 0, 0, 0);
  const float xy =
      0.25f * (DogAt(d, 1, 1, 0) - DogAt(d, -1, 1, 0) - DogAt(d, 1, -1, 0) + DogAt(d, -1, -1, 0));
  const float xs =
      0.25f * (DogAt(d, 1, 0, 1) - DogAt(d, -1, 0, 1) - DogAt(d, 1, 0, -1) + DogAt(d, -1, 0, -1));
  const float ys =
      0.25f * (DogAt(d, 0, 1, 1) - DogAt(d, 0, -1, 1) - DogAt(d, 0, 1, -1) + DogAt(d, 0, -1, -1));

  // The Hessian's inverse is its adjugate, whose entries follow, over its determinant.
  const float adj_xx = yy * ss - ys * ys;
  const float adj_xy = xs * ys - xy * ss;
  const float adj_xs = xy * ys - xs * yy;
  const float adj_yy = xx * ss - xs * xs;
  const float adj_ys = xy * xs - xx * ys;
  const float adj_ss = xx * yy - xy * xy;
  const float scale = -1 / (xx * adj_xx + xy * adj_xy + xs * adj_xs);
  const float dx = scale * (adj_xx * gx + adj_xy * gy + adj_xs * gs);
  const float dy = scale * (adj_xy * gx + adj_yy * gy + adj_ys * gs);
  const float ds = scale * (adj_xs * gx + adj_ys * gy + adj_ss * gs);
  const float peak = DogAt(d, 0, 0, 0) + 0.5f * (gx * dx + gy * dy + gs * ds);
  const struct DogQuadraticFit fit = {dx, dy, ds, peak, xx + yy, adj_ss};
  return fit;
}

// Returns whether the principal curvatures differ by `ratio` or more, as they do along an edge.
// This is the test of Lowe's section 4.1 without its division, so a saddle counts as an edge.
TIEPOINT_INLINE bool IsEdgeResponse(TIEPOINT_CONST_REF(DogQuadraticFit) fit, float ratio) {
  return ratio * fit.hessian_trace * fit.hessian_trace >=
         (ratio + 1) * (ratio + 1) * fit.hessian_determinant;
}

// Returns the move, of -1, 0 or 1 pixels, that a fitted offset asks for. The limit is above one
// half so that the fit does not swing between two samples.
TIEPOINT_INLINE int PixelMoveForFittedOffset(float offset) {
  if (offset > 0.6f) return 1;
  return offset < -0.6f ? -1 : 0;
}

// Returns the factor, 1 or more, by which the peak threshold rises for a sigma in working pixels.
//
// The finest scales of a large photo hold mostly sensor and JPEG noise, and the difference of
// Gaussians of white noise grows as 1 / sigma. So below a sigma of 1/1400 of the long side, the
// threshold grows as 1 / sigma too. The 1400 is a heuristic, not derived. The default options find
// sigmas from about 1 px up, so it spares images of up to about 1400 px, and at 3200 px it affects
// sigmas below 2.3 px.
TIEPOINT_INLINE float FineScaleThresholdFactor(TIEPOINT_CONST_REF(ScaleSpace) space,
                                               float working_sigma) {
  TIEPOINT_INTEGER(kLongSideInNoiseSigmas, 1400);
  const int long_side = Max(space.working_image.width, space.working_image.height);
  return Max(1.0f, long_side / (kLongSideInNoiseSigmas * working_sigma));
}

TIEPOINT_INLINE bool ReachesPeakThreshold(TIEPOINT_CONST_REF(ScaleSpace) space, float contrast,
                                          float working_sigma, float threshold) {
  return contrast >= threshold * FineScaleThresholdFactor(space, working_sigma);
}

// Returns the score that decides which features `max_features` keeps: scale times the fourth root
// of contrast.
//
// Coarse features come first because they survive wide baselines. The root lets contrast order
// features of similar scale and little else: it takes 16 times the contrast to make up for half the
// scale. The formula is empirical. It was chosen by the number of points that a mapper
// reconstructs, and docs/accuracy.md compares it with ranking by contrast alone.
TIEPOINT_INLINE float ExtremumRankingScore(float working_sigma, float peak) {
  return working_sigma * sqrtf(sqrtf(fabsf(peak)));
}

// The largest number of one-pixel moves that refinement makes from a candidate.
TIEPOINT_INTEGER(kMaxRefinementPixelMoves, 4);
// A fit that ends this far from its sample, in pixels or in levels, has not converged.
TIEPOINT_REAL(kMaxFittedOffset, 1.5f);

// Refines a candidate into `extremum`, and returns whether that passes every test. The candidate
// must be at least one pixel inside its octave. `row_of` has the rows of that octave.
TIEPOINT_FOR_ANY_ROW_OF
TIEPOINT_INLINE bool RefineExtremum(TIEPOINT_CONST_REF(ScaleSpace) space,
                                    TIEPOINT_CONST_REF(RowOf) row_of,
                                    TIEPOINT_CONST_REF(DetectionThresholds) thresholds,
                                    struct ExtremumCandidate candidate,
                                    struct ScaleSpaceExtremum* extremum) {
  const int octave = candidate.octave;
  const int level = candidate.level;
  int x = candidate.x;
  int y = candidate.y;
  struct DogQuadraticFit fit;
  for (int moves = 0;; ++moves) {
    const struct DogNeighbourhood around = ReadDogNeighbourhood(row_of, level, x, y);
    // The candidate must be an extremum. A sample that it moves to must not be, because that one is
    // a candidate itself and would be found twice.
    if (IsCentreAnExtremum(around) != (x == candidate.x && y == candidate.y)) return false;
    fit = FitQuadratic(around);
    const int next_x =
        Clamp(x + PixelMoveForFittedOffset(fit.offset_x), 1, space.octaves[octave].width - 2);
    const int next_y =
        Clamp(y + PixelMoveForFittedOffset(fit.offset_y), 1, space.octaves[octave].height - 2);
    if (moves == kMaxRefinementPixelMoves || (next_x == x && next_y == y)) break;
    x = next_x;
    y = next_y;
  }
  const bool converged = fabsf(fit.offset_x) < kMaxFittedOffset &&
                         fabsf(fit.offset_y) < kMaxFittedOffset &&
                         fabsf(fit.offset_level) < kMaxFittedOffset;
  const bool inside = Min(x + fit.offset_x, y + fit.offset_y) >= 0 &&
                      x + fit.offset_x <= space.octaves[octave].width - 1 &&
                      y + fit.offset_y <= space.octaves[octave].height - 1;
  if (!converged || !inside || IsEdgeResponse(fit, thresholds.max_curvature_ratio)) return false;

  const float sigma = space.initial_blur_sigma *
                      exp2f((level + fit.offset_level) / space.searched_levels_per_octave);
  const float working_sigma = sigma * SampleSpacingOf(space, octave);
  const struct ScaleSpaceExtremum refined = {x + fit.offset_x,
                                             y + fit.offset_y,
                                             sigma,
                                             fabsf(fit.peak_value),
                                             ExtremumRankingScore(working_sigma, fit.peak_value),
                                             candidate};
  *extremum = refined;
  return ReachesPeakThreshold(space, refined.contrast, working_sigma,
                              thresholds.min_peak_contrast) &&
         working_sigma * space.downscale_x >= thresholds.min_sigma_px;
}

#undef TIEPOINT_FOR_ANY_ROW_OF

#ifdef __cplusplus
// Does the same for a caller that holds the extremum by reference.
template <class RowOf>
TIEPOINT_INLINE bool RefineExtremum(const ScaleSpace& space, const RowOf& row_of,
                                    const DetectionThresholds& thresholds,
                                    ExtremumCandidate candidate, ScaleSpaceExtremum& extremum) {
  return RefineExtremum(space, row_of, thresholds, candidate, &extremum);
}

// Returns whether `a` ranks above `b`. The order is total, so which features are kept, and in what
// order, never depends on which thread found them first.
TIEPOINT_INLINE bool Outranks(const ScaleSpaceExtremum& a, const ScaleSpaceExtremum& b) {
  if (a.score != b.score) return a.score > b.score;
  if (a.start_sample.octave != b.start_sample.octave)
    return a.start_sample.octave > b.start_sample.octave;
  if (a.start_sample.level != b.start_sample.level)
    return a.start_sample.level > b.start_sample.level;
  return a.start_sample.y != b.start_sample.y ? a.start_sample.y < b.start_sample.y
                                              : a.start_sample.x < b.start_sample.x;
}

// Returns a capacity for the lists of extrema that suffices for any photo. A synthetic pattern can
// still make them grow.
inline std::size_t InitialExtremumCapacity(const ScaleSpace& space) {
  return 4096 + space.octaves[0].size() * space.searched_levels_per_octave / 128;
}

}  // namespace tiepoint::sift
#endif
