#pragma once

// Decides which pairs of points a guide allows, on bearings and for any lens.
//
// The epipolar planes form a pencil about the baseline, and a bearing's plane has an angle t in
// that pencil. With the epipolar matrix factored as E = B' A, the 2-vectors A b1 and B b2 have
// those angles, a quarter turn apart. Scaled to unit length, their dot product is sin(t1 - t2),
// which is 0 for a true match. The Sampson error of that constraint is within e pixels if
//
//   sin^2(t1 - t2) <= e^2 |grad t1|^2 + e^2 |grad t2|^2,
//
// where each gradient is by the point's own pixel coordinates. To first order this equals the
// tangent Sampson error that verification uses (Terekhov and Larsson, 2023). But each term on the
// right depends on one point alone, so a pair of points costs only three products and two sums.
//
// A homography H allows the pairs whose second point is within e pixels of H b1. Only pairs in a
// band are given that longer test. If there is no epipolar matrix, the band is one of longitudes
// about the second camera's y axis, and is wide enough to hold every pair that could pass.
//
// Neither test tells a bearing from its opposite. Compile without FMA contraction, so that every
// back end decides alike.

#include "base/guide.h"
#include "matching/direction.h"
#include "matching/guide_math.h"

namespace tiepoint {

// Returns 1 over the length of (x, y). It stays finite at an epipole, where the vector is zero;
// such a point is in every band.
TIEPOINT_INLINE float InverseLength(float x, float y) {
  constexpr float kMinSquaredLength = 1e-30f;
  return 1 / sqrtf(x * x + y * y + kMinSquaredLength);
}

// Returns a point's terms for one factor of an epipolar matrix.
TIEPOINT_INLINE EpipolarBandTerms BandTermsFromFactor(const std::array<Float3, 2>& factor,
                                                      float max_error_px,
                                                      const GuidedMatchingKeypoint& point) {
  const float x = DotProduct(factor[0], point.bearing);
  const float y = DotProduct(factor[1], point.bearing);
  const float scale = InverseLength(x, y);
  const float unit_x = x * scale;
  const float unit_y = y * scale;
  const float error_scale = max_error_px * scale;
  const float turn_by_x = error_scale * (unit_x * DotProduct(factor[1], point.bearing_per_pixel_x) -
                                         unit_y * DotProduct(factor[0], point.bearing_per_pixel_x));
  const float turn_by_y = error_scale * (unit_x * DotProduct(factor[1], point.bearing_per_pixel_y) -
                                         unit_y * DotProduct(factor[0], point.bearing_per_pixel_y));
  return {unit_x, unit_y, turn_by_x * turn_by_x + turn_by_y * turn_by_y};
}

// Returns the direction in which the guide's homography puts a point of the first image.
TIEPOINT_INLINE Float3 TransferByHomography(const Guide& guide,
                                            const GuidedMatchingKeypoint& first) {
  return {DotProduct(guide.homography[0], first.bearing),
          DotProduct(guide.homography[1], first.bearing),
          DotProduct(guide.homography[2], first.bearing)};
}

TIEPOINT_INLINE bool HasEpipolarMatrix(const Guide& guide) {
  return guide.max_epipolar_error_px != 0;
}

TIEPOINT_INLINE bool HasHomography(const Guide& guide) { return guide.max_transfer_error_px != 0; }

TIEPOINT_INLINE EpipolarBandTerms BandTermsInFirstImage(const Guide& guide,
                                                        const GuidedMatchingKeypoint& point) {
  if (HasEpipolarMatrix(guide)) {
    return BandTermsFromFactor(guide.first_epipolar_factor, guide.max_epipolar_error_px, point);
  }
  const Float3 transferred = TransferByHomography(guide, point);
  const float scale = InverseLength(transferred.x, transferred.z);
  return {transferred.z * scale, -transferred.x * scale, 0};
}

TIEPOINT_INLINE EpipolarBandTerms BandTermsInSecondImage(const Guide& guide,
                                                         const GuidedMatchingKeypoint& point) {
  if (HasEpipolarMatrix(guide)) {
    return BandTermsFromFactor(guide.second_epipolar_factor, guide.max_epipolar_error_px, point);
  }
  // A step of one pixel moves the bearing's x and z by at most the root of `max_squared_step`.
  const Float3& by_x = point.bearing_per_pixel_x;
  const Float3& by_y = point.bearing_per_pixel_y;
  const float max_squared_step =
      by_x.x * by_x.x + by_x.z * by_x.z + by_y.x * by_y.x + by_y.z * by_y.z;
  constexpr float kRoundingMargin = 1.02f;
  const float scale = InverseLength(point.bearing.x, point.bearing.z);
  const float error_scale = kRoundingMargin * guide.max_transfer_error_px * scale;
  return {point.bearing.x * scale, point.bearing.z * scale,
          max_squared_step * error_scale * error_scale};
}

TIEPOINT_INLINE EpipolarBandTerms BandTermsOfQuery(const Guide& guide, MatchDirection direction,
                                                   const GuidedMatchingKeypoint& point) {
  return direction == MatchDirection::kForward ? BandTermsInFirstImage(guide, point)
                                               : BandTermsInSecondImage(guide, point);
}

TIEPOINT_INLINE EpipolarBandTerms BandTermsOfTarget(const Guide& guide, MatchDirection direction,
                                                    const GuidedMatchingKeypoint& point) {
  return BandTermsOfQuery(guide, Opposite(direction), point);
}

// Returns whether a query and a target fit the guide's homography, or true if it has none.
TIEPOINT_INLINE bool AgreeWithHomography(const Guide& guide, MatchDirection direction,
                                         const GuidedMatchingKeypoint& query,
                                         const GuidedMatchingKeypoint& target) {
  if (!HasHomography(guide)) return true;
  const bool forward = direction == MatchDirection::kForward;
  return ProjectsNearPoint(TransferByHomography(guide, forward ? query : target),
                           forward ? target : query, guide.max_transfer_error_px);
}

// Returns whether the guide lets a query and a target match. This is the whole test, which the
// searches take in its two parts, and by which tests check them.
TIEPOINT_INLINE bool GuideAllows(const Guide& guide, MatchDirection direction,
                                 const GuidedMatchingKeypoint& query,
                                 const GuidedMatchingKeypoint& target) {
  return AreInEpipolarBand(BandTermsOfQuery(guide, direction, query),
                           BandTermsOfTarget(guide, direction, target)) &&
         AgreeWithHomography(guide, direction, query, target);
}

}  // namespace tiepoint
