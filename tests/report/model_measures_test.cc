// Tests the measures of a model on which the verdict rests.

#include <gmock/gmock.h>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "multiview/synthetic_scene.h"
#include "report/centre_uncertainty.h"
#include "report/conflicting_observations.h"
#include "report/contents_builder.h"
#include "report/firm_core.h"

namespace tiepoint::report {
namespace {

using testing::ElementsAre;

TEST(FirmCore, EndsAtAJointThatFewPointsOfThreeImagesCross) {
  for (const int crossing : {14, 15}) {
    ModelPoints points;
    AddPoints(100, {0, 1}, points);
    AddPoints(100, {1, 2}, points);
    AddPoints(100, {2, 3, 4}, points);
    AddPoints(15, {1, 2, 3}, points);
    AddPoints(crossing, {0, 1, 2}, points);
    const std::vector<ImageIndexPair> pairs{{0, 1}, {3, 4}, {1, 2}, {2, 3}};
    const std::vector<std::size_t> core =
        FindFirmCore(points, IndexPointsByImage(points, 5), pairs);
    EXPECT_EQ(core.size(), crossing == 15 ? 5 : 4);
    EXPECT_EQ(std::ranges::count(core, 0), crossing == 15 ? 1 : 0);
  }
}

TEST(FirmCore, LacksAnImageThatNoFirmPairConnects) {
  ModelPoints points;
  AddPoints(100, {0, 1, 2, 3}, points);
  const std::vector<ImageIndexPair> pairs{{0, 1}, {1, 3}};
  EXPECT_THAT(FindFirmCore(points, IndexPointsByImage(points, 4), pairs), ElementsAre(0, 1, 3));
}

// Two images, `baseline` apart, share the left half of a wall 10 away. The right half has points of
// the first image alone, and with `has_two_right_halves` others of the second.
int ConflictingCellsOfWall(double baseline, bool has_two_right_halves) {
  ModelPoints points;
  std::array<std::vector<std::uint32_t>, 2> shown;
  for (int x = -40; x < 40; ++x) {
    for (int y = -20; y < 20; ++y) {
      const int owner = has_two_right_halves ? y & 1 : 0;
      shown[owner].push_back(points.size());
      if (x < 0) shown[1 - owner].push_back(points.size());
      points.positions.push_back({0.1 * x, 0.1 * y, 10});
    }
  }
  const Camera camera = IdealCamera(CameraModel::kSimpleRadial, 1000, 750, 500);
  const Placement first{0, {Eigen::Matrix3d::Identity(), {-baseline / 2, 0, 0}}, camera};
  const Placement second{0, {Eigen::Matrix3d::Identity(), {baseline / 2, 0, 0}}, camera};
  return CountConflictingCells(points, {first, shown[0]}, {second, shown[1]});
}

TEST(ConflictingObservations, NeedPointsOfBothImagesFromLikeDirections) {
  EXPECT_GE(ConflictingCellsOfWall(1, /*has_two_right_halves=*/true), 6);
  EXPECT_EQ(ConflictingCellsOfWall(1, /*has_two_right_halves=*/false), 0);
  EXPECT_EQ(ConflictingCellsOfWall(6, /*has_two_right_halves=*/true), 0);
}

// Returns the error of a noisy bundle's adjusted centres, divided by their predicted uncertainty.
double CentreErrorOverUncertainty(std::uint32_t seed) {
  const Camera camera = IdealCamera(CameraModel::kSimpleRadial, 1000, 750, 900);
  const Bundle truth = test::OrbitBundle(camera, 5, 60, 1, seed);
  Bundle bundle = truth;
  bundle.cameras[0].free_intrinsics = {{0, 900, 450}, {3, 0, 0.5}};
  AdjustBundle(bundle, {.loss_scale = 100, .max_iterations = 50, .function_tolerance = 1e-8});
  ContentsBuilder graph(5);
  ReportPiece& piece = graph.Place(0, 5);
  ModelPiece adjusted;
  for (std::uint32_t i = 0; i < 5; ++i) {
    graph[i].placement = Placement{0, bundle.images[i].pose, bundle.cameras[0].camera};
    adjusted.images.push_back({i, ToAbsolutePose(bundle.images[i].pose)});
  }
  for (const Eigen::Vector3d& point : bundle.points.positions)
    piece.points.positions.push_back({point.x(), point.y(), point.z()});
  piece.points.starts = bundle.points.tracks.starts;
  for (const Measurement& measurement : bundle.points.tracks.measurements)
    piece.points.observations.push_back({measurement.image, measurement.feature});
  return test::RelativeCentreError(adjusted, truth) /
         LargestCentreUncertainty(piece, graph.Linked()).value_or(0);
}

TEST(CentreUncertainty, PredictsTheErrorsOfBundleAdjustment) {
  constexpr int kTrials = 50;
  double mean_ratio = 0;
  for (int seed = 0; seed < kTrials; ++seed)
    mean_ratio += CentreErrorOverUncertainty(seed) / kTrials;
  // The largest of five errors is a little larger than the largest standard deviation.
  EXPECT_THAT(mean_ratio, testing::AllOf(testing::Gt(0.9), testing::Lt(1.4)));
}

}  // namespace
}  // namespace tiepoint::report
