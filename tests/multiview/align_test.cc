#include "multiview/alignment/align.h"

#include <gtest/gtest.h>

#include "geometry/cameras/camera_model.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

SparseModel Aligned(const SyntheticScene& synthetic, int threads = 2) {
  StageTimeline timeline;
  return AlignScene(synthetic.scene, synthetic.pairs, {.threads = threads, .timeline = timeline});
}

void ExpectOneTruePiece(const SparseModel& model, const Bundle& truth) {
  ASSERT_EQ(model.pieces.size(), 1);
  EXPECT_EQ(model.pieces[0].images.size(), truth.images.size());
  EXPECT_LT(RelativeCentreError(model.pieces[0], truth), 0.003);
}

TEST(AlignScene, RefinesEveryCameraModelFromAnIdealStart) {
  for (const CameraModelInfo& info : CameraModels()) {
    SCOPED_TRACE(info.name);
    const Bundle truth = OrbitBundle(DistortedCamera(info.model), 10, 300, 0.2, 1);
    SyntheticScene synthetic(truth);
    synthetic.scene.cameras[0].camera = PriorCamera(info.model, 1000, 750, 930);
    const SparseModel model = Aligned(synthetic);
    ExpectOneTruePiece(model, truth);
    EXPECT_NEAR(model.pieces.at(0).cameras.at(0).params[0], truth.cameras[0].camera.params[0], 6);
    EXPECT_GE(model.pieces.at(0).points.size(), 0.98 * truth.points.size());
  }
}

TEST(AlignScene, KeepsGivenIntrinsics) {
  SyntheticScene synthetic(OrbitBundle(DistortedCamera(CameraModel::kOpenCv), 6, 200, 0.3, 2));
  SceneCamera& given = synthetic.scene.cameras[0];
  given.is_fixed = true;
  given.camera.params[0] += 3;
  EXPECT_EQ(Aligned(synthetic).pieces.at(0).cameras.at(0).params, given.camera.params);
}

TEST(AlignScene, GivesTheSameBitsOnAnyNumberOfThreads) {
  const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 80, 0.2, 3);
  const SyntheticScene synthetic(truth);
  const SparseModel one = Aligned(synthetic, 1);
  ExpectOneTruePiece(one, truth);
  EXPECT_EQ(one.pieces.at(0).points.positions, Aligned(synthetic, 5).pieces.at(0).points.positions);
}

// Each false pair has the geometry of a true one, from a part of the scene that looks the same. Its
// keypoints are in no other pair.
TEST(AlignScene, IgnoresAFifthOfFalsePairs) {
  for (std::uint32_t seed = 0; seed < 3; ++seed) {
    const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 40, 0.2, seed);
    SyntheticScene synthetic(truth);
    std::mt19937 random(seed);
    const std::size_t true_pairs = synthetic.pairs.size();
    for (std::uint32_t i = 0; i < true_pairs / 4; ++i) {
      const MatchedPair model = synthetic.pairs[random() % true_pairs].matches;
      MatchedPair copy{i % 20, i % 20 + 12 + 3 * (i / 20), {}, model.inliers.size()};
      std::vector<Keypoint>& first = synthetic.keypoints[copy.first];
      std::vector<Keypoint>& second = synthetic.keypoints[copy.second];
      for (const Match match : model.inliers) {
        copy.inliers.push_back(
            {static_cast<std::uint32_t>(first.size()), static_cast<std::uint32_t>(second.size())});
        first.push_back(synthetic.keypoints[model.first][match.first]);
        second.push_back(synthetic.keypoints[model.second][match.second]);
      }
      synthetic.scene.images[copy.first].keypoints = first;
      synthetic.scene.images[copy.second].keypoints = second;
      synthetic.pairs.push_back({copy});
    }
    ExpectOneTruePiece(Aligned(synthetic), truth);
  }
}

TEST(AlignScene, ResectsImagesWhoseRelativePosesAreWrong) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kPinhole), 12, 300, 0.2, 4);
  SyntheticScene synthetic(truth);
  for (ScenePair& pair : synthetic.pairs) {
    if (pair.matches.second >= 10) pair.pose = RelativePose{{0, 1, 0, 0}, {1, 0, 0}};
  }
  ExpectOneTruePiece(Aligned(synthetic), truth);
}

TEST(AlignScene, PlacesImagesThatShowMostlyADistantBackground) {
  const Camera camera = DistortedCamera(CameraModel::kSimpleRadial);
  const Bundle street = StreetBundle(camera, 5, 0, 8);
  std::vector<CameraPose> poses(street.images.size());
  std::ranges::transform(street.images, poses.begin(), &BundleImage::pose);
  std::mt19937 random(poses.size());
  std::vector<Vector3d> points = street.points.positions;
  for (int i = 0; i < 700; ++i)
    points.emplace_back(Vector3d(0, 2000, 0) + RandomVector(random, 700));
  const Bundle truth = ObservePoints(camera, poses, points, 0.2, 1e4, random);
  ExpectOneTruePiece(Aligned(SyntheticScene(truth)), truth);
}

TEST(AlignScene, SaysWhyAnImageIsUnplaced) {
  SyntheticScene synthetic(OrbitBundle(DistortedCamera(CameraModel::kPinhole), 7, 300, 0.2, 5));
  // Image 6 has no pairs. Image 5 shares with image 4 alone some points that no other image has.
  std::erase_if(synthetic.pairs, [](const ScenePair& pair) {
    return pair.matches.second == 6 || (pair.matches.second == 5 && pair.matches.first != 4);
  });
  for (auto& [matches, pose, is_kept] : synthetic.pairs) {
    if (matches.second == 4) std::erase_if(matches.inliers, [](Match m) { return m.second < 80; });
    if (matches.first == 4) std::erase_if(matches.inliers, [](Match m) { return m.first >= 80; });
    matches.unguided_count = matches.inliers.size();
  }
  const SparseModel model = Aligned(synthetic);
  ASSERT_EQ(model.unplaced.size(), 2);
  EXPECT_EQ(model.unplaced[0].image, 5);
  EXPECT_EQ(model.unplaced[0].reason, UnplacedReason::kPoseUndetermined);
  EXPECT_EQ(model.unplaced[1].reason, UnplacedReason::kNoPairs);
}

TEST(AlignScene, StandsTheModelUprightAsExifSays) {
  for (const int orientation : {1, 6}) {
    Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kSimplePinhole), 8, 300, 0.2, 6);
    std::vector<CameraPose> poses;
    for (BundleImage& image : truth.images) {
      // With code 6 the photo's top is at the left of its stored pixels.
      if (orientation == 6) image.pose.Move({0, 0, 0}, {0, 0, -std::acos(0.0)});
      poses.push_back(image.pose);
    }
    std::mt19937 random(orientation);
    truth = ObservePoints(truth.cameras[0].camera, poses, truth.points.positions, 0.2, 100, random);
    SyntheticScene synthetic(truth);
    for (SceneImage& image : synthetic.scene.images) image.orientation = orientation;
    const SparseModel model = Aligned(synthetic);
    Vector3d sum = Vector3d::Zero();
    for (const PlacedImage& image : model.pieces.at(0).images) {
      EXPECT_GT(PoseOf(image).rotation.col(2).dot(poses[image.image].rotation.col(2)), 0.999);
      sum += PoseOf(image).centre;
    }
    EXPECT_LT(sum.norm(), 1e-9);
  }
}

TEST(AlignScene, StopsOnRequest) {
  const SyntheticScene synthetic(
      OrbitBundle(DistortedCamera(CameraModel::kPinhole), 4, 100, 0.2, 7));
  std::stop_source stop;
  stop.request_stop();
  StageTimeline timeline;
  EXPECT_THROW(AlignScene(synthetic.scene, synthetic.pairs,
                          {.threads = 2, .timeline = timeline, .stop = stop.get_token()}),
               Interrupted);
}

}  // namespace
}  // namespace tiepoint::test
