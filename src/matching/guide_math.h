#pragma once

// The part of the guided test that every pair of points goes through. Portable: see portable.h.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint {
#endif

// The terms that depend on one point alone, worked out once for each.
struct FirstTerms {
  float a;  // The epipolar line in the second image.
  float b;
  float c;
  float slack;
  float x;  // Where the homography puts the point.
  float y;
};

struct SecondTerms {
  float x;
  float y;
  float slack;
};

TIEPOINT_INLINE bool NearEpipolarLine(struct FirstTerms first, struct SecondTerms second) {
  const float residual = first.a * second.x + first.b * second.y + first.c;
  return residual * residual <= first.slack + second.slack;
}

// An error of 0 leaves its half of the test out.
TIEPOINT_INLINE bool AreNear(struct FirstTerms first, struct SecondTerms second,
                             float max_epipolar_error, float max_transfer_error) {
  const float dx = first.x - second.x;
  const float dy = first.y - second.y;
  // Both are always worked out, which lets a loop over points be vectorised.
  const bool near_line = NearEpipolarLine(first, second);
  const bool near_transfer = dx * dx + dy * dy <= max_transfer_error * max_transfer_error;
  return (near_line || max_epipolar_error == 0) && (near_transfer || max_transfer_error == 0);
}

#ifdef __cplusplus
}  // namespace tiepoint
#endif
