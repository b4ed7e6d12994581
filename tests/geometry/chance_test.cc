// Verification among matches of which most or all are false.

#include <gmock/gmock.h>

#include <cmath>

#include "geometry/verification/affine_patches.h"
#include "geometry/verification/significance.h"
#include "geometry/verification/verify.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

class ChanceTest : public testing::TestWithParam<std::tuple<int, bool>> {
 protected:
  static TwoViews ViewsOf(const TwoViewRecipe& recipe) {
    TwoViews views(recipe, std::get<0>(GetParam()));
    views.has_keypoint_scales_and_angles = std::get<1>(GetParam());
    return views;
  }
};

TEST(Chance, FalseAlarmsFollowTheBinomialBound) {
  const ModelSupport support{
      .candidates = 12, .inliers = 5, .sample_size = 2, .chance = 0.1, .log_models_tried = 1};
  EXPECT_NEAR(LogFalseAlarms(support), 1 + std::log(120 * 0.001), 1e-12);
}

TEST_P(ChanceTest, PatchesFindAFewTrueMatchesAmongThousands) {
  const TwoViews views = ViewsOf({.inliers = 90, .outliers = 2000, .on_plane = 1});
  const Matches kept = KeepMatchesInAffinePatches(views.First(), views.Second(), views.matches,
                                                  kDefaultVerifierTuning.patches);
  EXPECT_GE(views.CountTrue(kept), 45);
  EXPECT_GE(views.CountTrue(kept), 0.8 * kept.size());
  const Matches inliers =
      VerifyPair(views.First(), views.Second(), views.matches, {}).geometry.inliers;
  EXPECT_GE(views.CountTrue(inliers), 45);
  EXPECT_GE(views.CountTrue(inliers), 0.75 * inliers.size());
}

TEST_P(ChanceTest, ThousandsOfUnrelatedMatchesGiveNoGeometry) {
  TwoViews views = ViewsOf({.inliers = 0, .outliers = 3000});
  views.camera.focal_known = std::get<0>(GetParam()) % 2 == 0;
  EXPECT_EQ(VerifyPair(views.First(), views.Second(), views.matches, {}).outcome,
            PairOutcome::kNoConsistentGeometry);
  VerifierTuning untested;
  untested.significance.enabled = untested.collection.require_agreement = false;
  untested.agreement.reject_early = false;
  EXPECT_EQ(VerifyPair(views.First(), views.Second(), views.matches, {}, untested).outcome,
            PairOutcome::kVerified);
}

TEST_P(ChanceTest, TheRimAdmitsFewOfManyFalseMatches) {
  const TwoViews views = ViewsOf({.inliers = 400, .outliers = 1200, .noise_px = 1});
  const Matches inliers =
      VerifyPair(views.First(), views.Second(), views.matches, {}).geometry.inliers;
  EXPECT_GE(views.CountTrue(inliers), 300);
  EXPECT_GE(views.CountTrue(inliers), 0.85 * inliers.size());
}

// A network's descriptors match unrelated photos along a smooth field.
TEST(Chance, ARoughlySmoothFieldHasNoPatches) {
  for (int seed = 0; seed < 5; ++seed) {
    TwoViews views({.inliers = 500, .outliers = 0, .noise_px = 40, .on_plane = 1}, seed);
    views.has_keypoint_scales_and_angles = false;
    EXPECT_THAT(KeepMatchesInAffinePatches(views.First(), views.Second(), views.matches,
                                           kDefaultVerifierTuning.patches),
                testing::IsEmpty());
  }
}

INSTANTIATE_TEST_SUITE_P(, ChanceTest, testing::Combine(testing::Range(0, 6), testing::Bool()));

}  // namespace
}  // namespace tiepoint::test
