#pragma once

// SIFT's orientations and descriptors (Lowe 2004, sections 5 and 6), in COLMAP's conventions. The
// back ends differ only in how they add up the votes. This header also compiles as OpenCL C; see
// base/portable.h.
//
// Orientation. The gradients around an extremum vote by their angle in a histogram of 36 bins,
// weighted by their magnitude and by a Gaussian of 1.5 sigma. The histogram is smoothed, and its
// one or two highest peaks are interpolated with a parabola.
//
// Descriptor. A grid of 4x4 cells, each 3 sigma wide, is turned to the keypoint's angle t. A pixel
// at the offset (dx, dy) from the keypoint, with a gradient of angle p, lies at
//
//   column = u + 1.5,  where u = ( dx cos t + dy sin t) / (3 sigma),
//   row    = v + 1.5,  where v = (-dx sin t + dy cos t) / (3 sigma),
//   bin    = (t - p) * 4 / pi, modulo 8.
//
// Its magnitude times exp(-(u^2 + v^2) / 8) is shared trilinearly among the nearest elements, whose
// index is 32 * row + 8 * column + bin.

#ifdef __cplusplus
#include "base/feature_types.h"
#include "features/fast_math.h"
#include "features/sift/detect_math.h"

namespace tiepoint::sift {
#endif

// A rectangle of pixels, whose bounds are inclusive.
struct PixelWindow {
  int left;
  int right;
  int top;
  int bottom;
};

// Returns the square of pixels within `radius` of an extremum, clipped to those that have the four
// neighbours that a gradient needs.
TIEPOINT_INLINE struct PixelWindow PixelWindowAround(TIEPOINT_CONST_REF(ImagePlane) plane,
                                                     TIEPOINT_CONST_REF(ScaleSpaceExtremum)
                                                         extremum,
                                                     float radius) {
  const struct PixelWindow window = {
      Max(1, (int)ceilf(extremum.x - radius)), Min(plane.width - 2, (int)(extremum.x + radius)),
      Max(1, (int)ceilf(extremum.y - radius)), Min(plane.height - 2, (int)(extremum.y + radius))};
  return window;
}

struct Gradient {
  float x;
  float y;
};

// Returns the central differences at pixel `x` of a row. They are not halved, since only their
// ratios matter.
TIEPOINT_INLINE struct Gradient GradientAt(const TIEPOINT_GLOBAL float* row, int pitch, int x) {
  const struct Gradient gradient = {row[x + 1] - row[x - 1], row[x + pitch] - row[x - pitch]};
  return gradient;
}

// On a GPU, votes are added in fixed point, so that their order does not change the sums. This is
// the value of a weight of 1. The blur bounds the gradients, so a bin's weight stays far below the
// 1,024 that would overflow.
TIEPOINT_REAL(kFixedPointOne, 1 << 22);
// Each bin has a few copies there, because neighbouring pixels vote for the same bins and their
// atomics would collide. The kernels read a bin's copies as one uint4.
TIEPOINT_INTEGER(kCopiesPerBin, 4);

// ---- Orientation

TIEPOINT_INTEGER(kOrientationBins, 36);

// The dominant gradient directions of an extremum, each of which gives a feature.
struct DominantOrientations {
  // The number of angles in use, which is 1 or 2.
  int count;
  // The angles are in radians, from the x axis towards the y axis.
  float angles[2];
};

// What one feature is described from: an index into the ranked extrema, and an angle in radians.
struct OrientedExtremum {
  int ranked_extremum_index;
  float angle;
};

// One pixel's vote in the orientation histogram. `weight_for_bin` is added to `bin`, and
// `weight_for_next_bin` to the next bin.
struct OrientationVote {
  int bin;
  float weight_for_bin;
  float weight_for_next_bin;
};

// The disc of pixels that vote for an extremum's orientation.
struct OrientationWindow {
  // The distance in pixels at which votes end, which is three standard deviations of their Gaussian
  // weight.
  float window_radius_px;
  // The Gaussian weight is exp(-gaussian_falloff * distance^2).
  float gaussian_falloff;
};

TIEPOINT_INLINE struct OrientationWindow OrientationWindowOf(float sigma) {
  const float radius_px = 4.5f * sigma;
  const struct OrientationWindow window = {radius_px, 4.5f / (radius_px * radius_px)};
  return window;
}

// Returns the vote of the pixel at the offset (dx, dy) from the extremum.
TIEPOINT_INLINE struct OrientationVote OrientationVoteOf(TIEPOINT_CONST_REF(OrientationWindow)
                                                             window,
                                                         float dx, float dy,
                                                         struct Gradient gradient) {
  const float t = (dx * dx + dy * dy) * window.gaussian_falloff;
  const float magnitude = sqrtf(gradient.x * gradient.x + gradient.y * gradient.y);
  const float weight = t < 4.5f ? ApproximateExpOfMinus(t) * magnitude : 0;
  const float position = kOrientationBins * AngleInTurns(gradient.x, gradient.y);
  const int bin = Min((int)position, kOrientationBins - 1);
  const float upper = weight * (position - bin);
  const struct OrientationVote vote = {bin, weight - upper, upper};
  return vote;
}

TIEPOINT_INLINE int WrapOrientationBin(int bin) {
  return (bin + kOrientationBins) % kOrientationBins;
}

// Returns one bin of the smoothed histogram. The weights equal six passes of a three-bin box
// filter, left unnormalised.
TIEPOINT_INLINE float SmoothedOrientationBin(const TIEPOINT_LOCAL float* histogram, int bin) {
  const float weights[7] = {141, 126, 90, 50, 21, 6, 1};
  float sum = weights[0] * histogram[bin];
  for (int i = 1; i < 7; ++i) {
    sum += weights[i] *
           (histogram[WrapOrientationBin(bin - i)] + histogram[WrapOrientationBin(bin + i)]);
  }
  return sum;
}

// Returns the angle, in radians, of the top of the parabola through a peak's bin and its two
// neighbours.
TIEPOINT_INLINE float InterpolatedPeakAngle(const TIEPOINT_LOCAL float* smoothed, int bin) {
  const float before = smoothed[WrapOrientationBin(bin - 1)];
  const float after = smoothed[WrapOrientationBin(bin + 1)];
  const float curvature = before + after - 2 * smoothed[bin];
  const float offset = curvature < 0 ? 0.5f * (before - after) / curvature : 0;
  return (bin + offset) * (kRadiansPerTurn / kOrientationBins);
}

// Returns the angle of the histogram's highest peak, and that of the second highest if it exceeds
// 80% of the first.
TIEPOINT_INLINE struct DominantOrientations PickDominantOrientations(
    const TIEPOINT_LOCAL float* smoothed) {
  int best = 0;
  for (int bin = 1; bin < kOrientationBins; ++bin) {
    if (smoothed[bin] > smoothed[best]) best = bin;
  }
  int second = -1;
  float to_beat = 0.8f * smoothed[best];
  for (int bin = 0; bin < kOrientationBins; ++bin) {
    const float value = smoothed[bin];
    if (bin != best && value > to_beat && value > smoothed[WrapOrientationBin(bin - 1)] &&
        value > smoothed[WrapOrientationBin(bin + 1)]) {
      second = bin;
      to_beat = value;
    }
  }
  const struct DominantOrientations found = {
      second < 0 ? 1 : 2,
      {InterpolatedPeakAngle(smoothed, best),
       second < 0 ? 0 : InterpolatedPeakAngle(smoothed, second)}};
  return found;
}

// ---- Descriptor

// Votes go into a padded histogram of 6x6 cells with 9 bins each, so that none needs a bounds
// check. The outer cells are dropped afterwards, and the ninth bin is added to the first.
TIEPOINT_INTEGER(kPaddedHistogramColumnStride, 9);
TIEPOINT_INTEGER(kPaddedHistogramRowStride, 6 * kPaddedHistogramColumnStride);
TIEPOINT_INTEGER(kPaddedHistogramBins, 6 * kPaddedHistogramRowStride);

// One pixel's vote in the padded histogram, to be shared among two rows, two columns and two bins.
struct DescriptorVote {
  // The index of the first row, column and bin.
  int first_bin_index;
  // The whole weight of the vote, which is 0 for a pixel outside the cells.
  float weight;
  // The shares, from 0 to 1, that go to the second row, the second column and the second bin.
  float next_row_share;
  float next_column_share;
  float next_bin_share;
};

// The distance, in cells, from the keypoint to where the outer cells' interpolation weight ends.
TIEPOINT_REAL(kGridHalfWidthInCells, 2.5f);
// Coordinates are clamped just inside that, so that every vote stays in the padded histogram.
TIEPOINT_REAL(kMaxCoordinateInCells, 2.4999f);

// The cells of one keypoint's descriptor, turned to its angle.
struct DescriptorGrid {
  // The cosine and the sine of the keypoint's angle are scaled to convert pixels to cells.
  float cosine_over_cell_width;
  float sine_over_cell_width;
  // Half the side, in pixels, of the upright square that encloses the turned cells.
  float window_radius_px;
  float cell_width_px;
};

TIEPOINT_INLINE struct DescriptorGrid DescriptorGridOf(float sigma, float angle) {
  const float cosine = cosf(angle) / (3 * sigma);
  const float sine = sinf(angle) / (3 * sigma);
  const float radius_px = kGridHalfWidthInCells * 9 * sigma * sigma * (fabsf(cosine) + fabsf(sine));
  const struct DescriptorGrid grid = {cosine, sine, radius_px, 3 * sigma};
  return grid;
}

// Returns whether the pixel at the offset (dx, dy) from the keypoint adds to any cell.
TIEPOINT_INLINE bool GridCovers(TIEPOINT_CONST_REF(DescriptorGrid) grid, float dx, float dy) {
  const float cosine = grid.cosine_over_cell_width;
  const float sine = grid.sine_over_cell_width;
  return Max(fabsf(dx * cosine + dy * sine), fabsf(dy * cosine - dx * sine)) <
         kMaxCoordinateInCells;
}

// Returns the vote of the pixel at the offset (dx, dy) from the keypoint.
TIEPOINT_INLINE struct DescriptorVote DescriptorVoteOf(TIEPOINT_CONST_REF(DescriptorGrid) grid,
                                                       float dx, float dy,
                                                       struct Gradient gradient) {
  const float cosine = grid.cosine_over_cell_width;
  const float sine = grid.sine_over_cell_width;
  const float u = Clamp(dx * cosine + dy * sine, -kMaxCoordinateInCells, kMaxCoordinateInCells);
  const float v = Clamp(dy * cosine - dx * sine, -kMaxCoordinateInCells, kMaxCoordinateInCells);
  const float along = gradient.x * cosine + gradient.y * sine;
  const float across = gradient.x * sine - gradient.y * cosine;
  const float magnitude = grid.cell_width_px * sqrtf(along * along + across * across);
  const float position = 8 * AngleInTurns(along, across);
  const int bin = Min((int)position, 7);
  const int column = (int)(u + kGridHalfWidthInCells);
  const int row = (int)(v + kGridHalfWidthInCells);
  const bool inside = Max(fabsf(u), fabsf(v)) < kMaxCoordinateInCells;
  const struct DescriptorVote vote = {
      row * kPaddedHistogramRowStride + column * kPaddedHistogramColumnStride + bin,
      inside ? magnitude * ApproximateExpOfMinus(0.125f * (u * u + v * v)) : 0,
      v + kGridHalfWidthInCells - row, u + kGridHalfWidthInCells - column, position - bin};
  return vote;
}

// Returns the distance in the padded histogram from a vote's first cell to its cell number 0 to 3,
// counted by rows.
TIEPOINT_INLINE int PaddedHistogramCellOffset(int cell) {
  return cell / 2 * kPaddedHistogramRowStride + cell % 2 * kPaddedHistogramColumnStride;
}

// Returns the index in the padded histogram of the cell that has one of the 128 elements.
TIEPOINT_INLINE int PaddedHistogramCellOfElement(int element) {
  return (element / 32 + 1) * kPaddedHistogramRowStride +
         (element / 8 % 4 + 1) * kPaddedHistogramColumnStride;
}

// ---- Normalisation
//
// The raw elements are clipped at 0.2 of their L2 norm, and then either L2-normalised, or
// L1-normalised and square-rooted (RootSIFT: Arandjelovic and Zisserman, CVPR 2012). Both end with
// the square root of each term's share of the sum, and for L2 the terms are the squares.

// The length that either normalisation gives a descriptor.
TIEPOINT_INTEGER(kNormalizedDescriptorLength, 512);

TIEPOINT_INLINE float DescriptorElementCeiling(float sum_of_squares) {
  return 0.2f * sqrtf(sum_of_squares);
}

TIEPOINT_INLINE float NormalizationTermOf(float element, float ceiling, bool is_l2) {
  const float clipped = Min(element, ceiling);
  return is_l2 ? clipped * clipped : clipped;
}

TIEPOINT_INLINE uint8_t DescriptorByteOf(float term, float sum_of_terms) {
  const float scaled = kNormalizedDescriptorLength * sqrtf(term * (1 / Max(sum_of_terms, 1e-30f)));
  return (uint8_t)Min(scaled + 0.5f, 255.0f);
}

#ifdef __cplusplus
static_assert(kNormalizedDescriptorLength == kSiftDescriptorNorm);

}  // namespace tiepoint::sift
#endif
