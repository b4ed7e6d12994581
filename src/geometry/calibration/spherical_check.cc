// Each pair is verified with both cameras. A lens can mimic one part of a sphere, and so explains
// some matches of spherical photos, but only the sphere explains those all round.

#include "geometry/calibration/spherical_check.h"

#include <algorithm>
#include <atomic>

#include "base/workers.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/verification/verify.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMaxPairsTriedOnSphere = 8;
// At the usual threshold, a fundamental matrix fits nearly as many matches as the sphere does.
constexpr double kSphereCheckErrorPerMaxError = 0.375;
// A pair speaks for the sphere if that gives it this many times the inliers, and those are this
// share of its coherent matches. The second test fails where neither camera is right.
constexpr double kMinGainOfSphere = 1.15;
constexpr double kMinShareOfCoherentMatchesOnSphere = 0.5;

// The lens counts as given, so that no inlier is recovered that it does not explain.
PairMatchCounts CountMatchesUnder(const Camera& camera, CalibrationPair pair) {
  for (View* view : {&pair.first, &pair.second}) {
    view->camera = &camera;
    view->focal_trusted = false;
    view->intrinsics_given = true;
  }
  pair.options.max_error *= kSphereCheckErrorPerMaxError;
  const Verification found = VerifyPair(pair.first, pair.second, pair.matches, pair.options);
  return found.outcome == PairOutcome::kVerified ? found.counts : PairMatchCounts();
}

}  // namespace

bool MatchesFitSphereBetter(const Camera& calibrated, std::span<const CalibrationPair> pairs,
                            int threads) {
  const int width = calibrated.width;
  const int height = calibrated.height;
  if (IsSpherical(calibrated.model) || std::abs(width - 2 * height) > 1) return false;
  const Camera sphere = PriorCamera(CameraModel::kEquirectangular, width, height, std::nullopt);
  std::atomic<int> verified = 0;
  std::atomic<int> for_sphere = 0;
  ParallelFor(std::min(pairs.size(), kMaxPairsTriedOnSphere), threads, [&](std::size_t i) {
    const PairMatchCounts by_lens = CountMatchesUnder(calibrated, pairs[i]);
    const PairMatchCounts by_sphere = CountMatchesUnder(sphere, pairs[i]);
    if (by_lens.inliers + by_sphere.inliers > 0) ++verified;
    if (by_sphere.inliers > kMinGainOfSphere * by_lens.inliers &&
        by_sphere.inliers >= kMinShareOfCoherentMatchesOnSphere * by_sphere.coherent) {
      ++for_sphere;
    }
  });
  return 2 * for_sphere > verified;
}

}  // namespace tiepoint
