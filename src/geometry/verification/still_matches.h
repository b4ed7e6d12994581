#pragma once

#include <span>

#include "geometry/cameras/view.h"

namespace tiepoint {

// The flags miss a little of a background, such as what the object hides in most photos. So if both
// images have one, a match must also move by more than this, in pixels of the image in which the
// features were found.
inline constexpr double kMinMotionBeforeBackgroundPx = 4;

// Returns the matches, in order, without those that have a keypoint on a still background, and
// without those that move by no more than VerifyOptions::min_motion. The result is a view of
// `storage`, or of `matches` itself in the usual case that neither rule applies.
std::span<const Match> WithoutStillMatches(const View& first, const View& second,
                                           std::span<const Match> matches, double min_motion_px,
                                           Matches& storage);

// Returns the median distance between the matches' two keypoints, in pixels of the photos, or 0 if
// there is no match.
double MedianMotionPx(const View& first, const View& second, std::span<const Match> matches);

}  // namespace tiepoint
