#include "geometry/calibration/calibration_inliers.h"

#include <algorithm>
#include <optional>

#include "base/openmp_for.h"
#include "geometry/verification/still_matches.h"
#include "geometry/verification/verify.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMinInliersPerCalibrationPair = 40;
// A pair's inliers are thinned to this many, which bounds the work.
constexpr std::size_t kMaxInliersPerCalibrationPair = 160;
// Inliers are used out to this share of the way from the centre to a corner. One radial term cannot
// follow a wide lens further, and trying to would spoil the focal length.
constexpr double kMaxInlierRadiusShareOfHalfDiagonal = 0.8;

// Tells whether most inliers move by less than an inlier may err. Such a pair fits any lens, and a
// fit would only follow its noise.
bool IsStillPair(const CalibrationPair& pair, std::span<const Match> inliers) {
  return MedianMotionPx(pair.first, pair.second, inliers) <
         pair.options.max_error * pair.first.pixel_size;
}

// Verifies a pair under `camera`, and picks the inliers to calibrate from, if it has enough.
std::optional<CalibrationInliers> SelectCalibrationInliers(const CalibrationPair& pair,
                                                           const Camera& camera) {
  CalibrationInliers sample{pair.first, pair.second, {}};
  sample.first.camera = sample.second.camera = &camera;
  const TwoViewGeometry geometry =
      VerifyPair(sample.first, sample.second, pair.matches, pair.options).geometry;
  if (IsStillPair(pair, geometry.inliers)) return std::nullopt;
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < geometry.inliers.size(); ++i) {
    const auto radius = [&](const Keypoint& point) {
      return std::hypot(2 * point.x - camera.width, 2 * point.y - camera.height) /
             std::hypot(camera.width, camera.height);
    };
    const double outer = std::max(radius(pair.first.keypoints[geometry.inliers[i].first]),
                                  radius(pair.second.keypoints[geometry.inliers[i].second]));
    if (outer < kMaxInlierRadiusShareOfHalfDiagonal) order.emplace_back(outer, i);
  }
  const std::size_t count = order.size();
  if (count < kMinInliersPerCalibrationPair) return std::nullopt;

  // The picks are densest among the outermost inliers, which say the most about the lens.
  std::ranges::sort(order, std::greater());
  const std::size_t wanted = std::min(count, kMaxInliersPerCalibrationPair);
  for (std::size_t i = 0; i < wanted; ++i) {
    const std::size_t rank = i + (count - wanted) * i * i / (wanted * wanted);
    sample.inliers.push_back(geometry.inliers[order[rank].second]);
  }

  return sample;
}

}  // namespace

std::vector<CalibrationInliers> SelectCalibrationInliersOfPairs(
    std::span<const CalibrationPair> pairs, Camera camera, int threads) {
  camera.focal_known = false;
  std::vector<std::optional<CalibrationInliers>> found(pairs.size());
  OpenMpParallelFor(pairs.size(), threads,
                    [&](std::size_t i) { found[i] = SelectCalibrationInliers(pairs[i], camera); });
  std::vector<CalibrationInliers> samples;
  for (std::optional<CalibrationInliers>& sample : found) {
    if (sample) samples.push_back(std::move(*sample));
  }
  return samples;
}

}  // namespace tiepoint
