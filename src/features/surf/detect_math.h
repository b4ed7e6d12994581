#pragma once

// Box-filter Hessians and their peaks (sections 3.2 to 3.4). Portable: see portable.h.
//
// A filter is three lobes wide, and one of size 9 stands for a sigma of 1.2. An octave begins its
// search with the largest filter of the one before, which served there only as a neighbour. With
// four to an octave, that gives the paper's sizes: 9, 15, 21, 27, then 15, 27, 39, 51.

#ifdef __cplusplus
#include "features/surf/integral_math.h"

namespace tiepoint::surf {
#endif

TIEPOINT_REAL(kScalePerLobe, 0.4f);

// Sample (column, row) is centred on the pixel (column, row) * step.
struct Octave {
  int index;
  int step;
  int columns;
  int rows;
  int layers;
};

TIEPOINT_INLINE int LobeStep(struct Octave octave) { return 2 << octave.index; }

TIEPOINT_INLINE int LobeOf(struct Octave octave, int layer) {
  return 5 + (octave.layers - 2) * (LobeStep(octave) - 2) + (layer - 1) * LobeStep(octave);
}

// How many pixels a sample needs on each side to have a response.
TIEPOINT_INLINE int FilterMargin(struct Octave octave, int layer) {
  return 3 * LobeOf(octave, layer) / 2;
}

// The same, for all of its 26 neighbours to have one.
TIEPOINT_INLINE int SearchMargin(struct Octave octave, int layer) {
  return FilterMargin(octave, layer + 1) + octave.step;
}

// The integral's entry at the top left corner of a sample's pixel.
TIEPOINT_INLINE const TIEPOINT_GLOBAL uint32_t* CornerOf(struct Integral image,
                                                         struct Octave octave, int column,
                                                         int row) {
  return image.sums + (row * image.pitch + column) * octave.step;
}

// The filters are separable. These are their three profiles, along a line of running sums `stride`
// apart: weights of 1, -2 and 1; of 1 over almost two lobes; and of -1 and 1 around a gap.
TIEPOINT_INLINE uint32_t ThreeLobes(const TIEPOINT_GLOBAL uint32_t* at, ptrdiff_t stride,
                                    int lobe) {
  const int outer = 3 * lobe / 2;
  const int inner = lobe / 2;
  return at[(outer + 1) * stride] - at[-outer * stride] -
         3 * (at[(inner + 1) * stride] - at[-inner * stride]);
}

TIEPOINT_INLINE uint32_t Breadth(const TIEPOINT_GLOBAL uint32_t* at, ptrdiff_t stride, int lobe) {
  return at[lobe * stride] - at[(1 - lobe) * stride];
}

TIEPOINT_INLINE uint32_t TwoLobes(const TIEPOINT_GLOBAL uint32_t* at, ptrdiff_t stride, int lobe) {
  return at[(lobe + 1) * stride] - at[stride] - at[0] + at[-lobe * stride];
}

// Signed, in two's complement.
struct Hessian {
  uint32_t xx;
  uint32_t yy;
  uint32_t xy;
};

TIEPOINT_INLINE struct Hessian HessianAt(const TIEPOINT_GLOBAL uint32_t* corner, int pitch,
                                         int lobe) {
  const struct Hessian hessian = {
      ThreeLobes(corner + lobe * pitch, 1, lobe) - ThreeLobes(corner + (1 - lobe) * pitch, 1, lobe),
      ThreeLobes(corner + lobe, pitch, lobe) - ThreeLobes(corner + 1 - lobe, pitch, lobe),
      TwoLobes(corner + (lobe + 1) * pitch, 1, lobe) - TwoLobes(corner + pitch, 1, lobe) -
          TwoLobes(corner, 1, lobe) + TwoLobes(corner - lobe * pitch, 1, lobe)};
  return hessian;
}

// The determinant, per pixel of the filter's area and for greys from 0 to 1. The paper's weight of
// 0.9 makes up for the shape of the boxes.
TIEPOINT_INLINE float Response(struct Hessian hessian, int lobe) {
  const float white = 9.0f * kWhite * (float)(lobe * lobe);
  const float xy = 0.9f * (float)(int)hessian.xy;
  return ((float)(int)hessian.xx * (float)(int)hessian.yy - xy * xy) * (1 / (white * white));
}

// From a response to those beside it; the next in its row is the next in memory.
struct Strides {
  ptrdiff_t up;
  ptrdiff_t down;
  ptrdiff_t layer;
};

TIEPOINT_INLINE float HighestOfThree(const TIEPOINT_GLOBAL float* at) {
  return Max(Max(at[-1], at[0]), at[1]);
}

TIEPOINT_INLINE float HighestOfNine(const TIEPOINT_GLOBAL float* at, struct Strides to) {
  return Max(Max(HighestOfThree(at + to.up), HighestOfThree(at)), HighestOfThree(at + to.down));
}

// Of equal neighbours, which exact sums make common, the first wins.
TIEPOINT_INLINE bool TopsItsLayer(const TIEPOINT_GLOBAL float* at, struct Strides to,
                                  float threshold) {
  const float earlier = Max(Max(HighestOfThree(at + to.up), at[-1]), threshold);
  const float later = Max(HighestOfThree(at + to.down), at[1]);
  return at[0] > earlier && at[0] >= later;
}

TIEPOINT_INLINE bool TopsOtherLayers(const TIEPOINT_GLOBAL float* at, struct Strides to) {
  return at[0] > HighestOfNine(at - to.layer, to) && at[0] >= HighestOfNine(at + to.layer, to);
}

struct Peak {
  float x;  // In pixels of the working image, whose first has its centre at 0.5.
  float y;
  float scale;
  float score;
  int laplacian_sign;
  int plane;  // These two say where it was found, and break ties.
  int place;
};

// A total order, so that the cap and the order of features never depend on who found them first.
TIEPOINT_INLINE bool Outranks(struct Peak a, struct Peak b) {
  if (a.score != b.score) return a.score > b.score;
  return a.plane != b.plane ? a.plane > b.plane : a.place < b.place;
}

struct Offset {
  float x;
  float y;
  float layer;
  float response;
};

// The top of the quadratic through the 3x3x3 responses. NaN or infinite if it has none.
TIEPOINT_INLINE struct Offset FitPeak(const TIEPOINT_GLOBAL float* at, struct Strides to) {
  const TIEPOINT_GLOBAL float* finer = at - to.layer;
  const TIEPOINT_GLOBAL float* coarser = at + to.layer;
  // In units of the middle response, or the products below could underflow.
  const float unit = 1 / at[0];
  const float gx = 0.5f * unit * (at[1] - at[-1]);
  const float gy = 0.5f * unit * (at[to.down] - at[to.up]);
  const float gs = 0.5f * unit * (coarser[0] - finer[0]);
  const float xx = unit * (at[1] + at[-1]) - 2;
  const float yy = unit * (at[to.down] + at[to.up]) - 2;
  const float ss = unit * (coarser[0] + finer[0]) - 2;
  const float xy =
      0.25f * unit * (at[to.down + 1] - at[to.down - 1] - at[to.up + 1] + at[to.up - 1]);
  const float xs = 0.25f * unit * (coarser[1] - coarser[-1] - finer[1] + finer[-1]);
  const float ys =
      0.25f * unit * (coarser[to.down] - coarser[to.up] - finer[to.down] + finer[to.up]);

  const float minor_xx = yy * ss - ys * ys;
  const float minor_xy = xs * ys - xy * ss;
  const float minor_xs = xy * ys - xs * yy;
  const float minor_ys = xy * xs - xx * ys;
  const float factor = -1 / (xx * minor_xx + xy * minor_xy + xs * minor_xs);
  const float x = factor * (minor_xx * gx + minor_xy * gy + minor_xs * gs);
  const float y = factor * (minor_xy * gx + (xx * ss - xs * xs) * gy + minor_ys * gs);
  const float layer = factor * (minor_xs * gx + minor_ys * gy + (xx * yy - xy * xy) * gs);
  const struct Offset offset = {x, y, layer, at[0] * (1 + 0.5f * (gx * x + gy * y + gs * layer))};
  return offset;
}

// For a response that tops its own layer. Returns whether it is a peak.
TIEPOINT_INLINE bool FindPeak(struct Integral image, struct Octave octave, int column, int row,
                              int layer, const TIEPOINT_GLOBAL float* at, struct Strides to,
                              struct Peak* peak) {
  if (!TopsOtherLayers(at, to)) return false;
  const struct Offset offset = FitPeak(at, to);
  if (!(fabsf(offset.x) < 1 && fabsf(offset.y) < 1 && fabsf(offset.layer) < 1)) return false;

  const struct Hessian hessian =
      HessianAt(CornerOf(image, octave, column, row), image.pitch, LobeOf(octave, layer));
  peak->x = ((float)column + offset.x) * (float)octave.step + 0.5f;
  peak->y = ((float)row + offset.y) * (float)octave.step + 0.5f;
  peak->scale =
      kScalePerLobe * ((float)LobeOf(octave, layer) + offset.layer * (float)LobeStep(octave));
  peak->score = 4096 * offset.response;  // In the range that ScoreBin() divides finely.
  peak->laplacian_sign = (int)hessian.xx > -(int)hessian.yy ? 1 : -1;
  peak->plane = octave.index * octave.layers + layer;
  peak->place = row * octave.columns + column;
  return true;
}

#ifdef __cplusplus
}  // namespace tiepoint::surf
#endif
