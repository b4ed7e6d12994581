// With the rotation R fixed, the translation t must satisfy dot(t, cross(R x1, x2)) = 0 for the
// bearings x1 and x2 of each match. Its least-squares solution starts a robust refinement that may
// turn R only a little, and the test is how many of the inliers that pose keeps.

#include "multiview/expected_rotation.h"

#include "geometry/estimation/refine.h"
#include "geometry/estimation/scoring.h"
#include "geometry/solvers/decompose.h"

namespace tiepoint {
namespace {

// The new pose must keep this share of the inliers, within half of `max_error`.
constexpr double kMinShareOfInliersKeptByRefit = 0.85;
// Its rotation may stray by this share of the tolerance, so that it is clearly not contradicted.
constexpr double kMaxRotationChangeShareOfTolerance = 0.75;

}  // namespace

bool FitsExpectedRotation(const View& first, const View& second, std::span<const Match> inliers,
                          const Eigen::Quaterniond& expected_rotation, double tolerance_radians,
                          const VerifyOptions& options) {
  const Correspondences matches(first, second, inliers);
  const Eigen::Matrix3d expected = expected_rotation.toRotationMatrix();
  // Given the rotation, the translation lies in the plane of each match's two bearings.
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
  for (int i = 0; i < matches.size(); ++i) {
    const Eigen::Vector3d normal =
        (expected * matches.Bearings(i).first).cross(matches.Bearings(i).second);
    if (normal.allFinite()) scatter += normal * normal.transpose();
  }
  const Eigen::Matrix3d directions = ComputeSvd(scatter).v;
  // The start may be degrees off, so the loss is wide and the iterations are many.
  const RefineOptions refine{.loss_scale_px = 4 * options.max_error, .max_iterations = 30};
  // The last singular vector is the least-squares translation, but in a narrow overlap the middle
  // one fits nearly as well.
  for (const int direction : {2, 1}) {
    const Pose pose = Refine(Pose{expected, directions.col(direction)}, matches, refine,
                             kMaxRotationChangeShareOfTolerance * tolerance_radians);
    for (const Pose& signed_pose : {pose, Pose{pose.rotation, -pose.translation}}) {
      const std::size_t kept = Inliers(signed_pose, matches, options.max_error / 2).size();
      if (kept >= kMinShareOfInliersKeptByRefit * inliers.size()) return true;
    }
  }
  return false;
}

}  // namespace tiepoint
