#include "geometry/solvers/p3p.h"

#include <gtest/gtest.h>

#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

// The distances give views from all round the points, through a usual lens, and through a long one.
TEST(SolveP3p, FindsTheTruePoseAmongPosesThatAllFit) {
  for (const double distance : {0.5, 4.0, 40.0}) {
    int found = 0;
    for (std::uint32_t seed = 0; seed < 200; ++seed) {
      std::mt19937 random(seed);
      const CameraPose truth =
          PoseLookingAt(distance * RandomVector(random, 1).normalized(), Vector3d::Zero());
      std::array<Vector3d, 3> points;
      std::array<Vector3d, 3> bearings;
      for (std::size_t i = 0; i < points.size(); ++i) {
        points[i] = RandomVector(random, 1);
        bearings[i] = truth.InCameraFrame(points[i]).normalized();
      }
      bool has_truth = false;
      for (const CameraPose& pose : SolveP3p(bearings, points)) {
        EXPECT_GT(pose.InCameraFrame(points[2]).normalized().dot(bearings[2]), 0.99);
        has_truth = has_truth || ((pose.centre - truth.centre).norm() < 1e-4 * distance &&
                                  pose.rotation.isApprox(truth.rotation, 1e-4));
      }
      found += has_truth ? 1 : 0;
    }
    // Nearly double roots are ill conditioned.
    EXPECT_GE(found, 196) << "at a distance of " << distance;
  }
}

TEST(SolveP3p, GivesNoPoseForARepeatedPoint) {
  const Vector3d a(0, 0, 5);
  const Vector3d b(1, 0, 5);
  EXPECT_TRUE(SolveP3p({a.normalized(), b.normalized(), a.normalized()}, {a, b, a}).empty());
  EXPECT_TRUE(SolveP3p({a.normalized(), a.normalized(), b.normalized()}, {a, a, b}).empty());
}

}  // namespace
}  // namespace tiepoint::test
