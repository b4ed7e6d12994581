#include "geometry/verification/verify.h"

#include <gmock/gmock.h>

#include "geometry/estimation/scoring.h"
#include "geometry/verification/filter.h"
#include "geometry/verification/guided.h"
#include "geometry/verification/stored_geometry.h"
#include "support/environment.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr int kSeeds = 20;

Verification Verify(const TwoViews& views) {
  return VerifyPair(views.First(), views.Second(), views.matches, {});
}

// Returns the pair with the camera that it would have if there were no EXIF.
TwoViews WithGuessedFocal(TwoViews views) {
  views.camera = PriorCamera(views.camera.model, 1600, 1200, std::nullopt);
  return views;
}

void ExpectTrueInliers(const TwoViews& views, const TwoViewGeometry& geometry) {
  EXPECT_GE(views.CountTrue(geometry.inliers), 0.98 * views.inliers);
  EXPECT_LE(std::ssize(geometry.inliers) - views.CountTrue(geometry.inliers), 8);
}

void ExpectTruePose(const TwoViews& views, const TwoViewGeometry& geometry, double degrees) {
  const RelativePose pose = geometry.pose.value_or(RelativePose{});
  EXPECT_LT(DegreesBetween(RotationOf(pose).matrix(), views.truth.rotation), degrees);
  EXPECT_LT(DegreesBetween(Vector3d(pose.translation.data()), views.truth.translation),
            4 * degrees);
}

// Returns the share of fresh points, all off any plane, that lie within 2 px of the stored F.
double HeldOutShare(const TwoViewGeometry& geometry, int seed) {
  const TwoViews fresh({.outliers = 0, .noise_px = 0}, seed);
  const Matrix3d k = Lens(fresh.camera).Intrinsics();
  const Fundamental on_bearings{k.transpose() * ToEigen(geometry.fundamental.value_or(Matrix3{})) *
                                k};
  return Inliers(on_bearings, {fresh.First(), fresh.Second(), fresh.matches}, 2).size() / 300.0;
}

class VerifyTest : public testing::TestWithParam<int> {};

TEST_P(VerifyTest, ACalibratedPairGetsItsPose) {
  const TwoViews views({.outliers = 600}, GetParam());
  const TwoViewGeometry geometry = Verify(views).geometry;
  EXPECT_EQ(geometry.kind, PairKind::kCalibrated);
  ExpectTrueInliers(views, geometry);
  ExpectTruePose(views, geometry, 0.1);
  EXPECT_LT(Difference(ToEigen(geometry.essential.value_or(Matrix3{})), views.truth.Essential()),
            0.01);
  EXPECT_EQ(HeldOutShare(geometry, GetParam()), 1);
}

TEST_P(VerifyTest, AMeasuredFocalLengthGivesThePoseToo) {
  TwoViews views({.outliers = 600}, GetParam());
  views.focal_trusted = true;
  const TwoViewGeometry geometry = Verify(views).geometry;
  EXPECT_EQ(geometry.kind, PairKind::kCalibrated);
  ExpectTrueInliers(views, geometry);
  ExpectTruePose(views, geometry, 0.1);
}

// A fifth of the matches fit the true pose's matrix, but only with their points behind the cameras.
TEST_P(VerifyTest, OnlyAFocalPriorYieldsToASomewhatBetterFundamentalMatrix) {
  TwoViews views({.inliers = 400, .outliers = 0}, GetParam());
  const TwoViews behind({.inliers = 100, .outliers = 0, .baseline = -1}, GetParam());
  for (int i = 0; i < behind.inliers; ++i) {
    const auto index = static_cast<std::uint32_t>(views.first.size());
    views.first.push_back(behind.first[i]);
    views.second.push_back(behind.second[i]);
    views.matches.push_back({index, index});
  }
  EXPECT_EQ(Verify(views).geometry.kind, PairKind::kUncalibrated);
  views.focal_trusted = true;
  EXPECT_EQ(Verify(views).geometry.kind, PairKind::kCalibrated);
}

TEST_P(VerifyTest, APureRotationMayCorrectOnlyAFocalPrior) {
  TwoViews views({.baseline = 0, .turn_radians = 0.4}, GetParam());
  views.camera.params[0] /= 1.1;
  const PureRotation none{.rotation = Eigen::Matrix3d::Identity(), .focal_scale = 99};
  EXPECT_NEAR(Verify(views).models.pure_rotation.value_or(none).focal_scale, 1.1, 0.02);
  views.focal_trusted = true;
  EXPECT_FALSE(Verify(views).models.pure_rotation.has_value());
}

TEST_P(VerifyTest, AnUncalibratedPairGetsItsFundamentalMatrix) {
  const TwoViews views = WithGuessedFocal({{}, static_cast<std::uint64_t>(GetParam())});
  const TwoViewGeometry geometry = Verify(views).geometry;
  EXPECT_EQ(geometry.kind, PairKind::kUncalibrated);
  EXPECT_FALSE(geometry.essential);
  ExpectTrueInliers(views, geometry);
  EXPECT_EQ(HeldOutShare(geometry, GetParam()), 1);
}

TEST_P(VerifyTest, AWrongFocalLengthCostsNoMatches) {
  TwoViews views({.turn_radians = 0.4}, GetParam());
  views.camera.params[0] *= 1.4;
  const TwoViewGeometry geometry = Verify(views).geometry;
  EXPECT_GE(views.CountTrue(geometry.inliers), 0.92 * views.inliers);
}

TEST_P(VerifyTest, APlaneIsPlanar) {
  const TwoViews calibrated({.on_plane = 1}, GetParam());
  for (const TwoViews& views : {calibrated, WithGuessedFocal(calibrated)}) {
    const TwoViewGeometry geometry = Verify(views).geometry;
    EXPECT_EQ(geometry.kind, PairKind::kPlanar);
    EXPECT_TRUE(geometry.fundamental);
    ExpectTrueInliers(views, geometry);
    const Vector3d moved = ToEigen(geometry.homography.value_or(Matrix3{})) *
                           Vector3d(views.first[0].x, views.first[0].y, 1);
    EXPECT_LT((moved.hnormalized() - Eigen::Vector2d(views.second[0].x, views.second[0].y)).norm(),
              2);
  }
}

// A plane's other pose swaps the translation with the normal, which is 23 degrees off the axis
// here.
TEST_P(VerifyTest, OfThePosesOfAPlaneTheMoreFrontalWins) {
  for (int seed = GetParam(); seed < 10 * kSeeds; seed += kSeeds) {
    const TwoViews views({.on_plane = 1}, seed);
    if (std::abs(views.truth.translation.z()) < 0.8)
      ExpectTruePose(views, Verify(views).geometry, 1);
  }
}

TEST_P(VerifyTest, ADominantPlaneDoesNotMislead) {
  const TwoViews calibrated({.inliers = 600, .on_plane = 0.96}, GetParam());
  for (const TwoViews& views : {calibrated, WithGuessedFocal(calibrated)}) {
    const TwoViewGeometry geometry = Verify(views).geometry;
    ExpectTrueInliers(views, geometry);
    EXPECT_GT(HeldOutShare(geometry, GetParam()), 0.95);
  }
}

TEST_P(VerifyTest, APureRotationGetsNoTranslation) {
  const TwoViews calibrated({.baseline = 0}, GetParam());
  for (const TwoViews& views : {calibrated, WithGuessedFocal(calibrated)}) {
    const TwoViewGeometry geometry = Verify(views).geometry;
    EXPECT_EQ(geometry.kind, PairKind::kPanoramic);
    EXPECT_FALSE(geometry.fundamental || geometry.essential);
    ExpectTrueInliers(views, geometry);
    const RelativePose pose = geometry.pose.value_or(RelativePose{});
    EXPECT_THAT(pose.translation, testing::Each(0));
    EXPECT_LT(DegreesBetween(RotationOf(pose).matrix(), views.truth.rotation), 0.1);
  }
}

TEST_P(VerifyTest, AFisheyeKeepsItsRim) {
  Camera fisheye{CameraModel::kOpenCvFisheye, 1600, 1200, {560, 560, 800, 600, 0.03, -0.01, 0, 0}};
  const TwoViews views({.camera = fisheye}, GetParam());
  const TwoViewGeometry geometry = Verify(views).geometry;
  ExpectTrueInliers(views, geometry);
  ExpectTruePose(views, geometry, 0.1);
}

TEST_P(VerifyTest, AWeakPairSurvives) {
  const TwoViews views({.inliers = 20, .outliers = 60}, GetParam());
  EXPECT_GE(views.CountTrue(Verify(views).geometry.inliers), 19);
}

TEST_P(VerifyTest, KeypointsWithoutTrustedShapesVerifyAsWell) {
  TwoViews views({.outliers = 300}, GetParam());
  views.has_keypoint_scales_and_angles = false;
  for (Keypoint& point : views.first) point.angle = -point.angle;
  for (Keypoint& point : views.second) point.scale = point.angle = 0;
  const TwoViewGeometry geometry = Verify(views).geometry;
  ExpectTrueInliers(views, geometry);
  ExpectTruePose(views, geometry, 0.1);
}

TEST_P(VerifyTest, AFewTrueMatchesAtTheHeadOfALongListAreFoundWithoutShapes) {
  TwoViews views({.inliers = 100, .outliers = 1900}, GetParam());
  views.has_keypoint_scales_and_angles = false;
  // The true matches are shuffled among the first 200.
  std::ranges::stable_partition(views.matches, [](Match match) { return match.first < 200; });
  EXPECT_GE(views.CountTrue(Verify(views).geometry.inliers), 90);
}

TEST_P(VerifyTest, ChanceMatchesGiveNoGeometry) {
  TwoViews views({.inliers = 0, .outliers = 200}, GetParam());
  for (const bool has_keypoint_scales_and_angles : {true, false}) {
    views.has_keypoint_scales_and_angles = has_keypoint_scales_and_angles;
    const Verification result = Verify(views);
    EXPECT_EQ(result.outcome, PairOutcome::kNoConsistentGeometry);
    EXPECT_EQ(result.geometry, TwoViewGeometry{});
  }
}

TEST_P(VerifyTest, DegenerateInputGivesNoGeometry) {
  const std::vector<std::function<void(int, Keypoint&, Keypoint&)>> degenerations{
      [](int i, Keypoint& a, Keypoint& b) {  // The points lie on one line.
        a = {100.0f + 4 * i, 200.0f + 2 * i, 2, 0};
        b = {150.0f + 4 * i, 210.0f + 2 * i, 2, 0};
      },
      [](int, Keypoint& a, Keypoint& b) { a = b = {300, 400, 2, 0}; },
      [](int, Keypoint&, Keypoint& b) { b = {300, 400, 2, 0}; },
      [](int, Keypoint& a, Keypoint&) { a.x = NAN; },
      [](int, Keypoint& a, Keypoint& b) { a.y = b.x = INFINITY; }};
  for (std::size_t kind = 0; kind < degenerations.size(); ++kind) {
    TwoViews views({.outliers = GetParam()}, GetParam());
    views.has_keypoint_scales_and_angles = GetParam() % 2 == 0;
    views.camera.focal_known = GetParam() % 4 < 2;
    for (int i = 0; i < views.inliers; ++i) degenerations[kind](i, views.first[i], views.second[i]);
    EXPECT_EQ(Verify(views).geometry, TwoViewGeometry{}) << kind;
  }
}

TEST_P(VerifyTest, IdenticalPhotosAreAPanoramaThatDoesNotTurn) {
  TwoViews views({}, GetParam());
  views.second = views.first;
  views.camera.focal_known = GetParam() % 2 == 0;
  const TwoViewGeometry geometry = Verify(views).geometry;
  EXPECT_EQ(geometry.kind, PairKind::kPanoramic);
  EXPECT_EQ(geometry.inliers, views.matches);
  EXPECT_LT(DegreesBetween(RotationOf(geometry.pose.value_or(RelativePose{})).matrix(),
                           Matrix3d::Identity()),
            1e-3);
}

TEST_P(VerifyTest, SomeNanPointsAreJustOutliers) {
  TwoViews views({}, GetParam());
  for (int i = 300; i < 400; i += 2) views.first[i] = {NAN, NAN, NAN, NAN};
  ExpectTrueInliers(views, Verify(views).geometry);
}

TEST_P(VerifyTest, TheFilterPoolsTheTrueMatchesDespiteNoisyShapes) {
  const TwoViews views({.outliers = 600}, GetParam());
  const FilteredMatches filtered =
      FilterMatches(views.First(), views.Second(), views.matches, {}, kDefaultVerifierTuning);
  const Matches pool(filtered.matches.begin(),
                     filtered.matches.begin() + filtered.sampling_pool_size);
  EXPECT_GE(views.CountTrue(pool), 0.95 * views.inliers);
  EXPECT_GE(views.CountTrue(pool), 0.9 * pool.size());
}

TEST_P(VerifyTest, GuidedMatchesAreAcceptedIfTheirNeighboursAgree) {
  const TwoViews views({.inliers = 600, .outliers = 200}, GetParam());
  const std::span<const Match> half = std::span(views.matches).first(400);
  Verification result = VerifyPair(views.First(), views.Second(), half, {});
  AcceptGuidedMatches(views.First(), views.Second(), views.matches, {}, result);
  EXPECT_EQ(result.counts.guided, result.geometry.inliers.size());
  EXPECT_GE(views.CountTrue(result.geometry.inliers), 0.95 * views.inliers);
  EXPECT_LE(result.counts.guided - views.CountTrue(result.geometry.inliers), 4);
}

INSTANTIATE_TEST_SUITE_P(, VerifyTest, testing::Range(0, kSeeds));

TEST(Verify, ThresholdsFollowTheResolutionOfDetection) {
  const TwoViews views({.noise_px = 3}, 1);
  View first = views.First();
  View second = views.Second();
  // Unless the lens is given, large errors are put down to it, and their matches are kept.
  first.intrinsics_given = second.intrinsics_given = true;
  EXPECT_LT(views.CountTrue(VerifyPair(first, second, views.matches, {}).geometry.inliers), 270);
  first.pixel_size = second.pixel_size = 3;
  EXPECT_GE(views.CountTrue(VerifyPair(first, second, views.matches, {}).geometry.inliers), 297);
}

TEST(Verify, LetteringThatJittersIsStillAnOverlay) {
  TwoViews views({}, 1);
  Dice dice(2);
  constexpr int kOnStamp = 60;
  for (int i = 0; i < kOnStamp; ++i) {
    const auto index = static_cast<std::uint32_t>(views.first.size());
    const auto x = static_cast<float>(dice.Between(900, 1500));
    views.first.push_back({x, 1150, 2, 0});
    views.second.push_back({x + (i % 4 == 0 ? 0.3f : 1.8f), 1150, 2, 0});
    views.matches.push_back({index, index});
  }
  EXPECT_GE(Verify(views).counts.on_overlay, kOnStamp);
}

TEST(Verify, SaysWhyItDidNotTry) {
  TwoViews views({}, 1);
  views.matches.resize(14);
  EXPECT_EQ(Verify(views).outcome, PairOutcome::kTooFewMatches);
  EXPECT_EQ(Verify({{.inliers = 10, .outliers = 0}, 1}).outcome, PairOutcome::kTooFewFeatures);
  views.matches[0].second = 400;
  EXPECT_THAT(ErrorOf([&] { Verify(views); }), testing::HasSubstr("400"));
}

TEST(Verify, ReversingEqualsVerifyingTheOtherWay) {
  TwoViews views({.noise_px = 0.01, .on_plane = 0.9}, 3);
  const TwoViewGeometry reversed = Reversed(Verify(views).geometry);
  std::swap(views.first, views.second);
  const TwoViewGeometry direct = Verify(views).geometry;
  for (const auto matrix :
       {&TwoViewGeometry::fundamental, &TwoViewGeometry::essential, &TwoViewGeometry::homography}) {
    ASSERT_TRUE(reversed.*matrix && direct.*matrix);
    EXPECT_LT(Difference(ToEigen((reversed.*matrix).value_or(Matrix3{})),
                         ToEigen((direct.*matrix).value_or(Matrix3{}))),
              0.01);
  }
  views.truth = {views.truth.rotation.transpose(),
                 -views.truth.rotation.transpose() * views.truth.translation};
  ExpectTruePose(views, reversed, 0.05);
}

}  // namespace
}  // namespace tiepoint::test
