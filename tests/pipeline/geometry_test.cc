// What real lenses, stamps and look-alikes do to a whole run, on rendered scenes.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <numbers>

#include "database/features.h"
#include "database/pair_geometry.h"
#include "database/schema.h"
#include "datasets/image_files.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/info/inspect.h"
#include "support/images.h"
#include "support/scene_folder.h"

namespace tiepoint::test {
namespace {

using datasets::Shot;
using datasets::World;
using Eigen::Vector2d;
using testing::ElementsAre;

using PointPair = std::pair<Vector2d, Vector2d>;

// Calls visit(pair, raw matches, inliers) for every pair.
template <class Visit>
void ForEachPair(const SceneFolder& scene, const Visit& visit) {
  Connection db = OpenDatabase(scene.database(), DatabaseAccess::kRead);
  for (const auto& [pair, record] : ReadPairs(db)) {
    const std::vector<Keypoint> first = ToKeypoints(ReadKeypoints(db, pair.first));
    const std::vector<Keypoint> second = ToKeypoints(ReadKeypoints(db, pair.second));
    const auto points = [&](const Matches& matches) {
      std::vector<PointPair> pairs;
      for (const auto [i, j] : matches) {
        pairs.emplace_back(Vector2d(first[i].x, first[i].y), Vector2d(second[j].x, second[j].y));
      }
      return pairs;
    };
    visit(pair, points(ReadMatches(db, pair)), points(ReadVerifiedGeometry(db, pair).inliers));
  }
}

// Of the true raw matches with an end in the outer fifth of the radius, the share that are inliers.
double RimSurvival(const Camera& camera, OptionValues options, int count = 6) {
  const SceneFolder scene;
  const World world = datasets::Hall(0);
  const std::vector<Shot> shots = datasets::WalkAround(camera, count, 10);
  scene.Add(world, shots);
  options["guided"] = "false";  // Its matches would make up for lost ones.
  scene.Run(Command::kRun, options);
  const Vector2d centre(camera.width / 2.0, camera.height / 2.0);
  double found = 0;
  double kept = 0;
  ForEachPair(scene, [&](ImagePair pair, const auto& raw, const auto& inliers) {
    const auto true_at_rim = [&](const PointPair& match) {
      const auto point = PointSeenAt(world, shots[pair.first - 1], match.first);
      return std::max((match.first - centre).norm(), (match.second - centre).norm()) >
                 0.8 * centre.norm() &&
             point && (shots[pair.second - 1].Project(*point) - match.second).norm() < 2;
    };
    found += std::ranges::count_if(raw, true_at_rim);
    kept += std::ranges::count_if(inliers, true_at_rim);
  });
  EXPECT_GT(found, 30);
  testing::Test::RecordProperty("rim", fmt::format("{} of {}", kept, found));
  return kept / found;
}

Camera Barrel() { return {CameraModel::kRadial, 960, 720, {620, 480, 360, -0.3, 0.09}, true}; }
Camera Fisheye() {
  return {CameraModel::kOpenCvFisheye, 960, 720, {400, 400, 480, 360, 0.03, -0.005, 0, 0}, true};
}

TEST(Lenses, AKnownFisheyeKeepsItsRim) {
  const std::string params = fmt::to_string(fmt::join(Fisheye().params, ","));
  EXPECT_GE(RimSurvival(Fisheye(), {{"camera-model", "OPENCV_FISHEYE"}, {"camera-params", params}}),
            0.9);
}

TEST(Lenses, AnUnknownFisheyeKeepsItsRim) {
  EXPECT_GE(RimSurvival(Fisheye(), {{"camera-model", "OPENCV_FISHEYE"}}), 0.9);
}

TEST(Lenses, UnknownBarrelDistortionKeepsItsRim) { EXPECT_GE(RimSurvival(Barrel(), {}), 0.95); }

TEST(Lenses, AFisheyeTakenForAnOrdinaryLensKeepsItsRim) {
  EXPECT_GE(RimSurvival(Fisheye(), {}), 0.9);
}

TEST(Lenses, UnknownBarrelDistortionKeepsItsRimWithFewFeatures) {
  const Camera barrel{CameraModel::kSimpleRadial, 960, 720, {800, 480, 360, -0.25}, true};
  EXPECT_GE(RimSurvival(barrel, {{"max-features", "1500"}}), 0.9);
}

TEST(Lenses, BarrelDistortionKeepsItsRimEvenIfNoCameraIsShared) {
  EXPECT_GE(RimSurvival(Barrel(), {{"cameras", "image"}}), 0.9);
}

// One radial term cannot follow this lens, so the first fit ends at its bound and gains little.
TEST(SelfCalibration, ALensBeyondItsModelGetsTheSameDistortionWithAnySeed) {
  const SceneFolder scene;
  scene.Add(datasets::Hall(0), datasets::WalkAround(Barrel(), 6, 10));
  std::vector<double> terms;
  for (const char* seed : {"0", "3"}) {
    JobRequest request = scene.RequestFor(Command::kRun, {{"guided", "false"}, {"seed", seed}});
    request.recalibrate = true;
    terms.push_back(RunQuietly(request).overview.cameras[0].camera.params[3]);
  }
  EXPECT_NEAR(terms[1] / terms[0], 1, 0.05);
}

TEST(SelfCalibration, StandsUntilThePhotosDoubleOrItIsAskedFor) {
  const SceneFolder scene;
  scene.AddWalk(4);
  const CameraOverview first = scene.Run().overview.cameras[0];
  EXPECT_EQ(first.focal_source, FocalSource::kMatches);
  EXPECT_NEAR(first.camera.params[0], 430, 13);
  scene.AddWalk(5);
  EXPECT_EQ(scene.Run().overview.cameras[0].camera, first.camera);

  JobRequest request = scene.RequestFor(Command::kMatch);
  request.recalibrate = true;
  const JobSummary again = RunQuietly(request);
  EXPECT_NE(again.overview.cameras[0].camera, first.camera);
  EXPECT_EQ(again.work.pairs_checked, 10);
  scene.AddWalk(10);
  EXPECT_NE(scene.Run().overview.cameras[0].camera, again.overview.cameras[0].camera);
}

TEST(SelfCalibration, AFlatFieldFromAboveKeepsThePrior) {
  const SceneFolder scene;
  std::vector<Shot> shots;
  for (int i = 0; i < 6; ++i) {
    const Eigen::Vector3d above(0.7 * i, 0.8 * (i % 2), 6);
    shots.push_back(Shot::LookingAt(IdealCamera(CameraModel::kPinhole, 480, 360, 400), above,
                                    above - Eigen::Vector3d::UnitZ()));
  }
  scene.Add(datasets::Field(0), shots);
  const DatabaseOverview overview = scene.Run().overview;
  EXPECT_EQ(overview.cameras[0].focal_source, FocalSource::kGuess);
  EXPECT_THAT(overview.cameras[0].camera.params, ElementsAre(576, 240, 180, 0));
  EXPECT_EQ(overview.pairs_verified, 15);
  EXPECT_EQ(scene.Pair("0.png", "2.png").geometry.kind, PairKind::kPlanar);
}

constexpr int kStampWidth = 170;
constexpr int kStampHeight = 70;
constexpr int kStampMargin = 12;

// Three photos of a hall, each with the same stamp near its bottom right corner.
void AddStamped(const SceneFolder& scene, const std::string& prefix, int seed, int width,
                int height) {
  const GreyImage stamp = RenderedImage(kStampWidth, kStampHeight, 99);
  const Camera camera = IdealCamera(CameraModel::kPinhole, width, height, 0.9 * width);
  int number = 0;
  for (const Shot& shot : datasets::WalkAround(camera, 3, 8)) {
    GreyImage image = Render(datasets::Hall(seed), shot);
    for (int y = 0; y < kStampHeight; ++y) {
      std::copy_n(
          stamp.Row(y), kStampWidth,
          image.Row(height - kStampMargin - kStampHeight + y) + width - kStampMargin - kStampWidth);
    }
    datasets::WriteImageFile(image, scene.photos() / fmt::format("{}{}.jpg", prefix, number++));
  }
}

TEST(Overlays, AStampLinksNoScenesAndIsNoInlier) {
  const SceneFolder scene;
  AddStamped(scene, "a", 1, 640, 480);
  AddStamped(scene, "b", 2, 640, 480);
  AddStamped(scene, "c", 3, 800, 500);
  const DatabaseOverview overview = scene.Run().overview;
  EXPECT_EQ(overview.connected_components.size(), 3);
  EXPECT_EQ(overview.pairs_verified, 9);
  EXPECT_THAT(overview.pairs_rejected, ElementsAre(testing::Pair(PairOutcome::kOverlay, 27)));
  ForEachPair(scene, [](ImagePair, const auto&, const std::vector<PointPair>& inliers) {
    for (const auto& [from, to] : inliers)
      EXPECT_FALSE((to - from).norm() < 2 && from.y() > 398 && from.x() > 458);
  });
}

TEST(Overlays, AStampOverAnEmptySkyLinksNothing) {
  const SceneFolder scene;
  const GreyImage stamp = RenderedImage(kStampWidth, kStampHeight, 99);
  for (const int shade : {5, 6}) {
    GreyImage image = PaintedImage(640, 480, [&](double, double) { return 0.1 * shade; });
    for (int y = 0; y < kStampHeight; ++y)
      std::copy_n(stamp.Row(y), kStampWidth, image.Row(y + 20) + 20);
    datasets::WriteImageFile(image, scene.photos() / fmt::format("{}.png", shade));
  }
  EXPECT_THAT(scene.Run().overview.pairs_rejected,
              ElementsAre(testing::Pair(PairOutcome::kOverlay, 1)));
}

TEST(Overlays, ACameraAtRestOrHeadingStraightOnHasNone) {
  const SceneFolder scene;
  const Shot start =
      datasets::WalkAround(IdealCamera(CameraModel::kPinhole, 640, 480, 570), 1, 0)[0];
  std::vector<Shot> shots(4, start);
  shots[2].centre += 0.03 * start.world_from_camera.col(2);
  shots[3].centre += 0.2 * start.world_from_camera.col(2);
  scene.Add(datasets::Hall(0), shots);
  EXPECT_EQ(scene.Run().overview.pairs_verified, 6);
  ForEachPair(scene, [](ImagePair, const auto& raw, const auto& inliers) {
    EXPECT_GT(inliers.size(), 0.95 * raw.size());
  });
}

// One poster hangs on two walls, and a camera turns from one to the other.
void AddLookAlikes(const SceneFolder& scene) {
  World world = datasets::Hall(0);
  world.resize(6);
  const datasets::Panel poster{{-2.5, 7.9, 1.5}, {5, 0, 0}, {0, 0, 3}, 777};
  world.push_back(poster);
  world.push_back({{7.9, 2.5, 1.5}, {0, -5, 0}, {0, 0, 3}, poster.texture});
  std::vector<Shot> shots;
  for (int i = 0; i < 8; ++i) {
    const double angle = i * std::numbers::pi / 14;
    const Eigen::Vector3d centre(0.3 * i - 1, 0.5 * (i % 2) - 1, 2.5 + 0.3 * (i % 3));
    shots.push_back(Shot::LookingAt(IdealCamera(CameraModel::kPinhole, 640, 480, 480), centre,
                                    centre + Eigen::Vector3d(std::sin(angle), std::cos(angle), 0)));
  }
  scene.Add(world, shots);
}

TEST(ViewGraphCheck, RejectsLookAlikesAndCanBeUndone) {
  const SceneFolder scene;
  AddLookAlikes(scene);
  const DatabaseOverview checked = scene
                                       .Run(Command::kRun, {{"camera-model", "SIMPLE_PINHOLE"},
                                                            {"camera-params", "480,320,240"},
                                                            {"guided", "false"}})
                                       .overview;
  const std::vector<std::string> rows = DumpRows(scene.database());
  const PairReport pair = scene.Pair("0.png", "7.png");
  EXPECT_EQ(pair.record.outcome, PairOutcome::kLookAlike);
  EXPECT_EQ(pair.record.InlierCount(), 0);
  EXPECT_GT(pair.geometry.inliers.size(), 50);
  EXPECT_EQ(checked.connected_components.size(), 1);

  // Verifying undoes the rejection, so the check must run again.
  scene.Run(Command::kVerify);
  EXPECT_EQ(DumpRows(scene.database()), rows);

  // The user has the last word.
  scene.Run(Command::kMatch, {{"keep-pairs", scene.Write("kept.txt", "7.png 0.png\n")}});
  EXPECT_EQ(scene.Pair("0.png", "7.png").record.Verdict(), PairVerdict::kAccepted);
  EXPECT_GT(scene.Pair("0.png", "7.png").record.PublishedInlierCount(), 0);
  scene.Write("kept.txt", "");
  scene.Run(Command::kMatch);
  EXPECT_EQ(DumpRows(scene.database()), rows);

  const JobSummary unchecked = scene.Run(Command::kMatch, {{"view-graph", "false"}});
  EXPECT_EQ(unchecked.work.pairs_checked, 0);
  EXPECT_EQ(unchecked.overview.verified_inliers, OverviewOf(scene.database()).verified_inliers);
  EXPECT_GT(scene.Pair("0.png", "7.png").record.InlierCount(), 50);
  // Guided matching makes a false pair look stronger, but must not save it.
  scene.Run(Command::kMatch, {{"view-graph", "true"}, {"guided", "true"}});
  EXPECT_EQ(OverviewOf(scene.database()).pairs_verified, checked.pairs_verified);
  scene.Run(Command::kMatch, {{"guided", "false"}});
  EXPECT_EQ(DumpRows(scene.database()), rows);
}

TEST(EditedKeypoints, VerifyAsWellWithNoShapes) {
  const SceneFolder scene;
  scene.AddWalk(3);
  const std::size_t inliers =
      scene.Run(Command::kRun, {{"guided", "false"}}).overview.verified_inliers;
  for (const float scale : {1.0f, 0.0f}) {
    {
      Connection db = OpenDatabase(scene.database(), DatabaseAccess::kReadWrite);
      for (const ImageId id : {1, 2, 3}) {
        std::vector<Keypoint> keypoints = ToKeypoints(ReadKeypoints(db, id));
        for (Keypoint& point : keypoints)
          point = {point.x, point.y, scale * point.scale, -point.angle};
        WriteFeatures(db, id, ToBlob(keypoints), ReadDescriptors(db, id));
      }
      db.Execute("COMMIT");
    }
    EXPECT_GT(scene.Run(Command::kVerify, {{"guided", "true"}}).overview.verified_inliers,
              0.99 * inliers);
  }
}

}  // namespace
}  // namespace tiepoint::test
