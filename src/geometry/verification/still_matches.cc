#include "geometry/verification/still_matches.h"

#include <algorithm>
#include <cmath>

#include "base/median.h"

namespace tiepoint {
namespace {

bool IsOnBackground(const View& view, std::uint32_t keypoint) {
  return !view.is_on_background.empty() && view.is_on_background[keypoint] != 0;
}

}  // namespace

std::span<const Match> WithoutStillMatches(const View& first, const View& second,
                                           std::span<const Match> matches, double min_motion_px,
                                           Matches& storage) {
  if (first.is_on_background.empty() && second.is_on_background.empty() && min_motion_px == 0)
    return matches;
  if (!first.is_on_background.empty() && !second.is_on_background.empty())
    min_motion_px = std::max(min_motion_px, kMinMotionBeforeBackgroundPx * first.pixel_size);
  storage.assign(matches.begin(), matches.end());
  std::erase_if(storage, [&](const Match& match) {
    if (IsOnBackground(first, match.first) || IsOnBackground(second, match.second)) return true;
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    return min_motion_px > 0 && std::hypot(to.x - from.x, to.y - from.y) <= min_motion_px;
  });
  return storage;
}

double MedianMotionPx(const View& first, const View& second, std::span<const Match> matches) {
  std::vector<float> motions_px;
  motions_px.reserve(matches.size());
  for (const Match& match : matches) {
    const Keypoint& from = first.keypoints[match.first];
    const Keypoint& to = second.keypoints[match.second];
    // Another program's keypoint may be NaN, which cannot be ordered.
    motions_px.push_back(std::fmax(0.0f, std::hypot(to.x - from.x, to.y - from.y)));
  }
  return MedianOrZero(std::move(motions_px));
}

}  // namespace tiepoint
