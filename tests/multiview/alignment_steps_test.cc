// Tests each step of alignment alone, on scenes with known answers.

#include <gmock/gmock.h>

#include <numbers>

#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/evidence.h"
#include "multiview/alignment/focal_lengths.h"
#include "multiview/alignment/global_positioning.h"
#include "multiview/alignment/growth.h"
#include "multiview/alignment/refinement.h"
#include "multiview/alignment/resection.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/biconnected_blocks.h"
#include "multiview/rotation_refinement.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;
using testing::ElementsAre;

// Returns a reconstruction in which the first `count` images have their true poses.
Reconstruction PlacedAsInTruth(const Bundle& truth, std::size_t count) {
  Reconstruction reconstruction(SyntheticScene(truth).scene);
  for (std::size_t image = 0; image < count; ++image)
    reconstruction.Place(image, truth.images[image].pose);
  return reconstruction;
}

Reconstruction PlacedAsInTruth(const Bundle& truth) {
  return PlacedAsInTruth(truth, truth.images.size());
}

std::size_t FirstTrackOfLength(const MeasuredTracks& tracks, std::size_t length, std::size_t from) {
  while (tracks[from].size() != length) ++from;
  return from;
}

TEST(Triangulate, FindsExactPointsThroughEveryLens) {
  for (const CameraModelInfo& info : CameraModels()) {
    const Bundle truth = OrbitBundle(DistortedCamera(info.model), 5, 50, 0, 1);
    const Triangulation found = Triangulate(truth.points.tracks, PlacedAsInTruth(truth), 0.01, 2);
    ASSERT_EQ(found.points.tracks.starts, truth.points.tracks.starts) << info.name;
    for (std::size_t i = 0; i < found.points.size(); ++i)
      EXPECT_LT((found.points.positions[i] - truth.points.positions[i]).norm(), 1e-4);
  }
}

TEST(RefineFromWideLoss, RejoinsTwoHalvesThatTheUsualLossLeavesApart) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kPinhole), 8, 200, 0.2, 4);
  Reconstruction bent = PlacedAsInTruth(truth);
  const Eigen::Matrix3d turn = Eigen::AngleAxisd(0.03, Eigen::Vector3d::UnitY()).matrix();
  for (std::size_t image = 4; image < 8; ++image) {
    CameraPose& pose = bent.bundle.images[image].pose;
    pose = {pose.rotation * turn.transpose(), turn * pose.centre + Eigen::Vector3d(0, 0, 0.2)};
  }
  StageTimeline timeline;
  const AlignmentRuntime runtime{.threads = 1, .timeline = timeline};
  Reconstruction polished = bent;
  PolishReconstruction(polished, truth.points.tracks, runtime);
  EXPECT_GT(polished.bundle.points.size(), 1.2 * truth.points.size());
  RefineFromWideLoss(bent, truth.points.tracks, runtime);
  EXPECT_EQ(bent.bundle.points.tracks.starts, truth.points.tracks.starts);
}

TEST(Triangulate, DropsAnOutlierAndSplitsATrackOfTwoPoints) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kRadial), 8, 50, 0.2, 2);
  const std::size_t first = FirstTrackOfLength(truth.points.tracks, 8, 0);
  const std::size_t second = FirstTrackOfLength(truth.points.tracks, 8, first + 1);
  std::vector<Measurement> mixed(8);
  for (std::size_t i = 0; i < 8; ++i) mixed[i] = truth.points.tracks[i < 5 ? first : second][i];
  mixed[1].y += 30;
  MeasuredTracks tracks;
  tracks.Add(mixed);
  const Triangulation found = Triangulate(tracks, PlacedAsInTruth(truth), 2, 1);
  ASSERT_THAT(found.points.tracks.starts, ElementsAre(0, 4, 7));
  EXPECT_LT((found.points.positions[0] - truth.points.positions[first]).norm(), 0.05);
  EXPECT_LT((found.points.positions[1] - truth.points.positions[second]).norm(), 0.05);
}

TEST(Triangulate, GivesNoPointWithoutParallaxOrBehindTheCameras) {
  const std::array poses{CameraPose{}, CameraPose{.centre = {1, 0, 0}}};
  std::mt19937 random(poses.size());
  const std::array points{Vector3d(0, 0, 30), Vector3d(0, 0, 50), Vector3d(1, 1, 10)};
  Bundle truth =
      ObservePoints(DistortedCamera(CameraModel::kPinhole), poses, points, 0, 100, random);
  LargeVector<Measurement>& measurements = truth.points.tracks.measurements;
  std::swap(measurements[4].x, measurements[5].x);
  EXPECT_THAT(Triangulate(truth.points.tracks, PlacedAsInTruth(truth), 4, 1).source_tracks,
              ElementsAre(0));
}

// Returns the first image's points, of which all but one in `period` are exchanged for random ones.
std::vector<PointInImage> PointsOfFirstImage(const Bundle& truth, std::size_t period) {
  std::mt19937 random(period);
  std::vector<PointInImage> points;
  for (std::size_t i = 0; i < truth.points.size(); ++i) {
    if (truth.points.tracks[i][0].image != 0) continue;
    points.push_back({i % period == 0 ? truth.points.positions[i] : RandomVector(random, 3),
                      truth.points.tracks[i][0]});
  }
  return points;
}

TEST(Resect, FindsThePoseAmongOutliersOrNone) {
  for (std::uint32_t seed = 0; seed < 5; ++seed) {
    const Camera camera = DistortedCamera(CameraModel::kOpenCvFisheye);
    const Bundle truth = OrbitBundle(camera, 2, 300, 0.3, seed);
    const Resection found = Resect(camera, PointsOfFirstImage(truth, 3)).value_or(Resection());
    EXPECT_LT((found.pose.centre - truth.images[0].pose.centre).norm(), 0.02);
    EXPECT_FALSE(Resect(camera, PointsOfFirstImage(truth, 30)));
  }
}

TEST(Resect, FindsAnUnknownFocalLength) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kSimplePinhole), 2, 200, 0.3, 1);
  const Camera guess = IdealCamera(CameraModel::kSimplePinhole, 1000, 750, 2000);
  const Resection found = ResectWithUnknownFocalLength(guess, PointsOfFirstImage(truth, 2))
                              .value_or(Resection{.pose = {}, .camera = guess});
  EXPECT_NEAR(MeanFocal(found.camera), 900, 70);
}

TEST(RefineRotations, SpreadsTheDriftOfALoopAndIgnoresAFalseEdge) {
  constexpr std::size_t kImages = 200;
  const auto heading = [](double turns) {
    return Eigen::Quaterniond(Eigen::AngleAxisd(2 * std::numbers::pi * turns, Vector3d::UnitY()));
  };
  ViewGraph graph{kImages, {{20, 120, heading(0.2), 100}}};
  std::vector<Eigen::Quaterniond> rotations;
  for (std::size_t i = 0; i < kImages; ++i) {
    // Every edge turns 3% too far, so chaining them misses by 11 degrees.
    for (const std::size_t step : {1, 2})
      graph.edges.push_back({i, (i + step) % kImages, heading(1.03 * step / kImages), 100});
    rotations.push_back(heading(1.03 * i / kImages));
  }
  RefineRotations(graph, rotations, 2);
  for (std::size_t i = 0; i < kImages; ++i)
    EXPECT_LT(rotations[i].angularDistance(heading(1.0 * i / kImages) * rotations[0]), 0.005);
}

TEST(FindGlobalPositions, FindsTheSpacingOfAStraightWalkDespiteOutliers) {
  for (std::uint32_t seed = 0; seed < 3; ++seed) {
    std::mt19937 random(seed);
    std::vector<CameraPose> poses(15);
    for (std::size_t i = 0; i < poses.size(); ++i) poses[i].centre.z() = 0.05 * i * (i + 1);
    std::vector<Vector3d> points(1500);
    for (Vector3d& point : points)
      point = RandomVector(random, 1).cwiseProduct(Vector3d(3, 2, 10)) + Vector3d(0, 0, 10);
    Bundle truth =
        ObservePoints(DistortedCamera(CameraModel::kPinhole), poses, points, 0.3, 9, random);
    for (std::size_t i = 0; i < truth.points.tracks.measurements.size(); i += 25)
      truth.points.tracks.measurements[i].x += static_cast<float>(RandomVector(random, 200).x());
    Reconstruction reconstruction = PlacedAsInTruth(truth);
    StageTimeline timeline;
    FindGlobalPositions(reconstruction, truth.points.tracks, {.threads = 2, .timeline = timeline});
    const std::vector<BundleImage>& found = reconstruction.bundle.images;
    const double scale =
        poses.back().centre.z() / (found.back().pose.centre - found[0].pose.centre).norm();
    for (std::size_t i = 0; i < poses.size(); ++i)
      EXPECT_LT((scale * (found[i].pose.centre - found[0].pose.centre) - poses[i].centre).norm(),
                0.1);
  }
}

TEST(GrowReconstruction, PlacesAWholeStreetFromThreeImages) {
  const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 30, 0.2, 1);
  Reconstruction reconstruction = PlacedAsInTruth(truth, 3);
  StageTimeline timeline;
  EXPECT_TRUE(GrowReconstruction(reconstruction, truth.points.tracks,
                                 {.threads = 2, .timeline = timeline}));
  EXPECT_EQ(reconstruction.CountPlaced(), 30);
  EXPECT_LT((reconstruction.bundle.images[29].pose.centre - truth.images[29].pose.centre).norm(),
            0.5);
}

TEST(EstimateGuessedFocalLengths, FindsThemAndLeavesKnownOnes) {
  SyntheticScene synthetic(
      OrbitBundle(DistortedCamera(CameraModel::kSimplePinhole), 8, 200, 0.2, 1));
  Scene& scene = synthetic.scene;
  for (const double guess : {500, 1500}) {
    scene.images[scene.cameras.size()].camera = scene.cameras.size();
    scene.cameras.push_back({IdealCamera(CameraModel::kSimplePinhole, 1000, 750, guess)});
  }
  EstimateGuessedFocalLengths(scene, synthetic.pairs, 2);
  EXPECT_EQ(MeanFocal(scene.cameras[0].camera), 900);
  EXPECT_NEAR(MeanFocal(scene.cameras[1].camera), 900, 30);
  EXPECT_NEAR(MeanFocal(scene.cameras[2].camera), 900, 30);
}

TEST(RemoveUnsupportedImages, RemovesAWrongPose) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kPinhole), 6, 200, 0.3, 1);
  Reconstruction reconstruction = PlacedAsInTruth(truth);
  reconstruction.bundle.images[2].pose.Move({0, 0, 0}, {0.05, 0, 0});
  reconstruction.bundle.points = Triangulate(truth.points.tracks, reconstruction, 4, 1).points;
  RemoveUnsupportedImages(reconstruction, truth.points.tracks, 2);
  EXPECT_EQ(reconstruction.CountPlaced(), 5);
  EXPECT_EQ(reconstruction.why_unplaced[2], UnplacedReason::kTooFewPoints);
}

// The three images are linked in a triangle, but on a line the pairs' directions fix no distances.
TEST(RemoveUnsupportedImages, RemovesCollinearImagesThatNoPointHasInCommon) {
  for (const double bend : {0.0, 1.0}) {
    const std::array poses{CameraPose{}, CameraPose{.centre = {1, bend, 0}},
                           CameraPose{.centre = {2, 0, 0}}};
    std::mt19937 random(poses.size());
    std::vector<Vector3d> points(300);
    for (Vector3d& point : points) point = Vector3d(1, 0, 10) + RandomVector(random, 2);
    const Bundle truth =
        ObservePoints(DistortedCamera(CameraModel::kPinhole), poses, points, 0.3, 100, random);
    MeasuredTracks in_pairs;
    for (std::size_t i = 0; i < truth.points.size(); ++i) {
      std::vector<Measurement> track(truth.points.tracks[i].begin(), truth.points.tracks[i].end());
      if (track.size() == 3) track.erase(track.begin() + static_cast<int>(i % 3));
      in_pairs.Add(track);
    }
    Reconstruction reconstruction = PlacedAsInTruth(truth);
    reconstruction.bundle.points = Triangulate(in_pairs, reconstruction, 4, 1).points;
    RemoveUnsupportedImages(reconstruction, in_pairs, 2);
    EXPECT_EQ(reconstruction.CountPlaced() == 3, bend > 0);
  }
}

// Images 2 and 3 are at one spot. Some points are in images 0 to 3, and the others in 2 to 5.
TEST(RemoveUnsupportedImages, TakesTwoImagesAtOneSpotForAHinge) {
  Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kPinhole), 5, 400, 0, 1);
  std::vector<CameraPose> poses;
  for (const int image : {0, 1, 2, 2, 3, 4}) poses.push_back(truth.images[image].pose);
  std::mt19937 random(poses.size());
  truth = ObservePoints(truth.cameras[0].camera, poses, truth.points.positions, 0.3, 100, random);
  MeasuredTracks tracks;
  for (std::size_t i = 0; i < truth.points.size(); ++i) {
    if (truth.points.tracks[i].size() == 6)
      tracks.Add(truth.points.tracks[i].subspan(i % 2 * 2, 4));
  }
  Reconstruction reconstruction = PlacedAsInTruth(truth);
  reconstruction.bundle.points = Triangulate(tracks, reconstruction, 4, 1).points;
  RemoveUnsupportedImages(reconstruction, tracks, 2);
  EXPECT_EQ(reconstruction.CountPlaced(), 4);
  EXPECT_NE(reconstruction.IsPlaced(0), reconstruction.IsPlaced(5));
}

TEST(LargestBiconnectedBlock, StopsAtAHingeAndPrefersHeavyLinks) {
  const std::vector<WeightedLink> bow_tie{{0, 1, 1}, {1, 2, 1}, {0, 2, 1}, {2, 3, 2},
                                          {3, 4, 1}, {2, 4, 1}, {4, 5, 9}};
  EXPECT_THAT(LargestBiconnectedBlock(7, bow_tie), ElementsAre(2, 3, 4));
  EXPECT_THAT(LargestBiconnectedBlock(7, {}), ElementsAre());
}

}  // namespace
}  // namespace tiepoint::test
