// Alignment from known and earlier poses, and the fits that give it a frame.

#include <gmock/gmock.h>

#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/align.h"
#include "multiview/alignment/global_orientation.h"
#include "multiview/alignment/known_poses.h"
#include "multiview/alignment/positions_fit.h"
#include "multiview/alignment/relative_poses.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

ModelPiece OnlyPieceOf(const SyntheticScene& synthetic) {
  StageTimeline timeline;
  SparseModel model =
      AlignScene(synthetic.scene, synthetic.pairs, {.threads = 2, .timeline = timeline});
  EXPECT_EQ(model.pieces.size(), 1);
  EXPECT_TRUE(model.unplaced.empty());
  return std::move(model.pieces.at(0));
}

double LargestDistanceFromTruth(const ModelPiece& piece, const Bundle& truth) {
  double largest = 0;
  for (const PlacedImage& image : piece.images)
    largest =
        std::max(largest, (PoseOf(image).centre - truth.images[image.image].pose.centre).norm());
  return largest;
}

Similarity RandomSimilarity(std::mt19937& random) {
  const Vector3d turn = RandomVector(random, 1.5);
  return {std::exp(RandomVector(random, 4).x()),
          Eigen::AngleAxisd(turn.norm(), turn.normalized()).matrix(), RandomVector(random, 1e4)};
}

TEST(KnownPoses, PartsThatShareNoPairAreRefinedInOneFrame) {
  const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 30, 0.2, 1);
  SyntheticScene synthetic(truth);
  // The last image is in no pair, and the others are in two parts.
  std::erase_if(synthetic.pairs, [](const ScenePair& pair) {
    return pair.matches.second == 29 || (pair.matches.first < 12 && pair.matches.second >= 12);
  });
  std::mt19937 random(truth.images.size());
  for (std::size_t i = 0; i < truth.images.size(); ++i) {
    CameraPose pose = truth.images[i].pose;
    pose.Move(RandomVector(random, 0.05), RandomVector(random, 0.01));
    synthetic.scene.images[i].known_pose = pose;
  }
  synthetic.scene.policy.known_poses = KnownPoseUse::kRefined;
  const PoseCheck check = ReconcileKnownPosesAndPairs(synthetic.scene, synthetic.pairs, 2);
  EXPECT_TRUE(check.contradiction.empty() && check.false_pairs.empty() &&
              check.doubtful_images.empty());
  const ModelPiece piece = OnlyPieceOf(synthetic);
  EXPECT_LT(LargestDistanceFromTruth(piece, truth), 0.09);
  EXPECT_GT(piece.points.size(), 0.8 * truth.points.size());
}

TEST(KeptPairs, AreSetAsideNeitherByRotationsNorByKnownPoses) {
  const Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kPinhole), 8, 200, 0.2, 1);
  for (const bool is_kept : {false, true}) {
    SyntheticScene synthetic(truth);
    std::vector<ScenePair>& pairs = synthetic.pairs;
    // The first pair's inliers now lead to the wrong points.
    Matches& inliers = pairs[0].matches.inliers;
    for (std::size_t i = 0; i < inliers.size() / 2; ++i)
      std::swap(inliers[i].second, inliers[inliers.size() - 1 - i].second);
    EstimateMissingPoses(synthetic.scene, pairs, 1);
    pairs[0].pose = RelativePose{{0, 0, 0, 1}, {1, 0, 0}};
    pairs[0].is_kept = is_kept;
    EXPECT_EQ(OrientImages(synthetic.scene, pairs, 1).is_pair_consistent[0] != 0, is_kept);

    for (std::size_t i = 0; i < truth.images.size(); ++i)
      synthetic.scene.images[i].known_pose = truth.images[i].pose;
    const std::size_t count = pairs.size();
    ReconcileKnownPosesAndPairs(synthetic.scene, pairs, 1);
    EXPECT_EQ(pairs.size(), is_kept ? count : count - 1);
  }
}

TEST(KnownPoses, MisfitTellsRaysThatMeetBehindTheCameras) {
  const CameraPose first;
  const CameraPose second{.centre = {1, 0, 0}};
  const Vector3d point(0.5, 0.2, 5);
  const std::array bearings{BearingPair{point.normalized(), (point - second.centre).normalized()}};
  EXPECT_NEAR(MisfitOfPoses(first, second, bearings), 0, 1e-12);
  EXPECT_NEAR(MisfitOfPoses(first, {.centre = {-1, 0, 0}}, bearings), 0.2, 0.005);
  CameraPose tilted = second;
  tilted.Move(Vector3d::Zero(), {0.03, 0, 0});
  EXPECT_NEAR(MisfitOfPoses(first, tilted, bearings), 0.03, 0.001);
}

TEST(EarlierPoses, NewImagesJoinTheirFrameWhetherOrNotTheyAreTheStart) {
  const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 40, 0.2, 2);
  for (const bool starts : {true, false}) {
    SyntheticScene synthetic(truth);
    synthetic.scene.policy.starts_from_earlier_poses = starts;
    synthetic.scene.policy.earlier_frames = {{FrameSource::kKnownPositions}};
    for (std::size_t i = 0; i < 34; ++i)
      synthetic.scene.images[i].earlier_pose = {0, truth.images[i].pose};
    // This photo has been replaced by one from elsewhere.
    synthetic.scene.images[5].earlier_pose = {0, truth.images[20].pose};
    const ModelPiece piece = OnlyPieceOf(synthetic);
    EXPECT_EQ(piece.frame_source, FrameSource::kKnownPositions);
    EXPECT_LT(LargestDistanceFromTruth(piece, truth), 0.1);
  }
}

TEST(EarlierPoses, AFoldInThemDoesNotLast) {
  const Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 40, 0.2, 3);
  SyntheticScene synthetic(truth);
  synthetic.scene.policy.starts_from_earlier_poses = true;
  synthetic.scene.policy.earlier_frames.emplace_back();
  const Vector3d fold = truth.images[10].pose.centre - truth.images[30].pose.centre;
  for (std::size_t i = 0; i < 39; ++i) {
    CameraPose pose = truth.images[i].pose;
    if (i >= 30) pose.centre += fold;
    synthetic.scene.images[i].earlier_pose = {0, pose};
  }
  EXPECT_LT(LargestDistanceFromTruth(OnlyPieceOf(synthetic), truth), 0.1);
}

TEST(FitPosesToTargets, FindsTheRollOfAStraightWalkDespiteWrongTargets) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const Similarity truth = RandomSimilarity(random);
    std::vector<CameraPose> poses;
    std::vector<CameraPose> targets;
    for (int i = 0; i < 12; ++i) {
      poses.push_back(PoseLookingAt({1.0 * i, 0, 0}, Vector3d(i, 9, 0) + RandomVector(random, 2)));
      targets.push_back(poses.back());
      const double noise = i % 4 == 1 ? 1 : 1e-4;
      targets.back().Move(RandomVector(random, 30 * noise), RandomVector(random, noise));
      targets.back() = truth(targets.back());
    }
    const Similarity fit = FitPosesToTargets(poses, targets, /*fits_scale=*/true);
    EXPECT_LT((fit(Vector3d(5, 9, 3)) - truth(Vector3d(5, 9, 3))).norm(), 0.01 * truth.scale)
        << seed;
  }
}

TEST(FitToPositions, FindsAnyFrameWithAThirdOfThePositionsWrong) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const Similarity truth = RandomSimilarity(random);
    std::vector<Anchor> anchors;
    for (int i = 0; i < 15; ++i) {
      const Vector3d centre = RandomVector(random, 10);
      anchors.push_back(
          {centre, truth(Vector3d(centre + RandomVector(random, i % 3 == 0 ? 100 : 0.01)))});
    }
    const PositionsFit fit = FitToPositions(anchors);
    EXPECT_FALSE(fit.is_collinear);
    EXPECT_LT((fit.similarity(Vector3d(9, 9, 9)) - truth(Vector3d(9, 9, 9))).norm(),
              0.03 * truth.scale)
        << seed;
    for (Anchor& anchor : anchors) std::swap(anchor.position.x(), anchor.position.y());
    EXPECT_THAT([&] { FitToPositions(anchors); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("left-handed")));
  }
}

TEST(FitToPositions, PositionsOnALineLeaveTheModelUpright) {
  for (std::uint32_t seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    std::vector<Anchor> anchors;
    anchors.reserve(10);
    for (int i = 0; i < 10; ++i)
      anchors.push_back({Vector3d(i, 0, 0) + RandomVector(random, 0.002),
                         Vector3d(3 * i, 4 * i, 7) + RandomVector(random, 0.05)});
    const PositionsFit fit = FitToPositions(anchors);
    EXPECT_TRUE(fit.is_collinear);
    EXPECT_GT(fit.similarity.rotation(2, 2), 0.9999);
  }
}

}  // namespace
}  // namespace tiepoint::test
