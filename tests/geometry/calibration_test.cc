#include "geometry/calibration/calibration.h"

#include <gtest/gtest.h>

#include "geometry/calibration/camera_changes.h"
#include "geometry/calibration/lens_fit.h"
#include "geometry/calibration/model_advice.h"
#include "geometry/cameras/lens.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

Camera Guess(CameraModel model = CameraModel::kSimpleRadial) {
  return PriorCamera(model, 1600, 1200, std::nullopt);
}

Camera FromExif(double focal) {
  Camera camera = PlainCamera();
  camera.params[0] = focal;
  return camera;
}

// Twelve synthetic pairs, which take the recipes in turn.
struct SyntheticPairs {
  explicit SyntheticPairs(const std::vector<TwoViewRecipe>& recipes) {
    constexpr std::size_t kPairs = 12;
    scenes.reserve(kPairs);
    for (std::size_t i = 0; i < kPairs; ++i) {
      const TwoViews& views = scenes.emplace_back(recipes[i % recipes.size()], i);
      pairs.push_back({views.First(), views.Second(), views.matches, {}});
    }
  }

  std::vector<TwoViews> scenes;
  std::vector<CalibrationPair> pairs;
};

Calibration CalibrateOn(const Camera& prior, const std::vector<TwoViewRecipe>& recipes,
                        int threads = 2) {
  return Calibrate(prior, SyntheticPairs(recipes).pairs, threads);
}

std::optional<CameraModel> AdviceFor(CameraModel model, const std::vector<TwoViewRecipe>& recipes) {
  const SyntheticPairs synthetic(recipes);
  return FindBetterCameraModel(Calibrate(Guess(model), synthetic.pairs, 2), synthetic.pairs, 2);
}

Camera Fisheye() { return {CameraModel::kSimpleRadialFisheye, 1600, 1200, {750, 800, 600, -0.04}}; }

TEST(Calibration, FindsAMissingFocalLength) {
  for (const double focal : {600, 1400, 4000}) {
    const Calibration found = CalibrateOn(Guess(), {{.camera = FromExif(focal)}});
    EXPECT_TRUE(found.focal_from_matches && found.camera.focal_known) << focal;
    EXPECT_NEAR(found.camera.params[0] / focal, 1, 0.02);
    EXPECT_EQ(found.camera.params[3], 0);
  }
}

TEST(Calibration, FindsTheRadialTermOfEachKindOfLens) {
  for (const Camera& truth :
       {Camera{CameraModel::kSimpleRadial, 1600, 1200, {1200, 800, 600, -0.18}},
        Camera{CameraModel::kOpenCv, 1600, 1200, {1200, 1200, 800, 600, 0.1, 0, 0, 0}},
        Camera{CameraModel::kSimpleDivision, 1600, 1200, {1000, 800, 600, -0.25}},
        Camera{CameraModel::kSimpleFisheye, 1600, 1200, {800, 800, 600}},
        Camera{CameraModel::kEucm, 1600, 1200, {750, 750, 800, 600, 0.66, 1 / 0.9}},
        Camera{CameraModel::kFov, 1600, 1200, {900, 900, 800, 600, 0.9}},
        Camera{CameraModel::kSimpleRadialFisheye, 1600, 1200, {700, 800, 600, 0.08}}}) {
    SCOPED_TRACE(InfoOf(truth.model).name);
    const Camera found = CalibrateOn(Guess(truth.model), {{.camera = truth}}).camera;
    for (std::size_t i = 0; i < truth.params.size(); ++i) {
      EXPECT_NEAR(found.params[i], truth.params[i], 0.015 + 0.02 * std::abs(truth.params[i]));
    }
  }
}

TEST(Calibration, StartsAFisheyeFromHalfATurnAcrossTheDiagonal) {
  for (const CameraModel model : {CameraModel::kOpenCvFisheye, CameraModel::kEucm}) {
    EXPECT_NEAR(Lens(Guess(model)).Unproject({0, 0}).ray.z(), 0, 0.02) << Name(model);
    EXPECT_FALSE(Guess(model).focal_known);
  }
}

TEST(Calibration, NeverGivesALensThatFoldsOver) {
  const Camera wide{CameraModel::kFov, 1600, 1200, {900, 900, 800, 600, 1.0}};
  for (const auto& [model, truth] : {std::pair(CameraModel::kSimpleRadial, wide),
                                     {CameraModel::kSimpleRadial, Fisheye()},
                                     {CameraModel::kOpenCvFisheye, Fisheye()},
                                     {CameraModel::kOpenCvFisheye, PlainCamera()}}) {
    for (const double turn_radians : {0.0, 0.2}) {
      const Camera found =
          CalibrateOn(Guess(model), {{.camera = truth, .turn_radians = turn_radians}}).camera;
      EXPECT_TRUE(Lens(found).Unproject({0, 0}).ray.allFinite()) << Name(model);
      EXPECT_LE(found.params[InfoOf(model).IndexOf("k1")], 0.5) << Name(model);
    }
  }
}

TEST(Calibration, ScalingKeepsAFirstTermThatTheSecondMakesUpFor) {
  const Camera given{CameraModel::kRadial, 752, 480, {458, 376, 240, -0.28, 0.07}};
  EXPECT_EQ(WithScaledFocal(given, 1), given);
  EXPECT_DOUBLE_EQ(WithScaledFocal(given, 1.1).params[3], -0.28 * 1.1 * 1.1);
}

TEST(Calibration, AdvisesAnotherModelOnlyIfThatPlainlyFitsBetter) {
  using enum CameraModel;
  const Camera barrel{kSimpleRadial, 1600, 1200, {1200, 800, 600, -0.18}};
  EXPECT_EQ(AdviceFor(kSimpleRadial, {{.camera = Fisheye()}}), kOpenCvFisheye);
  EXPECT_EQ(AdviceFor(kPinhole, {{.camera = Fisheye()}}), kOpenCvFisheye);
  EXPECT_EQ(AdviceFor(kPinhole, {{.camera = barrel}}), kSimpleRadial);
  EXPECT_EQ(AdviceFor(kSimpleRadial, {{.camera = barrel}}), std::nullopt);
  EXPECT_EQ(AdviceFor(kPinhole, {{}}), std::nullopt);
  EXPECT_EQ(AdviceFor(kSimpleRadial, {{.camera = FromExif(900), .turn_radians = 0.3},
                                      {.camera = FromExif(1600), .turn_radians = 0.3}}),
            std::nullopt);
}

TEST(Calibration, CorrectsExifOnlyIfItIsWrong) {
  const Calibration kept = CalibrateOn(FromExif(1420), {{}});
  EXPECT_FALSE(kept.focal_from_matches);
  EXPECT_EQ(kept.camera.params[0], 1420);
  const Calibration corrected = CalibrateOn(FromExif(2800), {{}});
  EXPECT_TRUE(corrected.focal_from_matches);
  EXPECT_NEAR(corrected.camera.params[0], 1400, 20);
}

TEST(Calibration, KeepsThePriorIfTheMotionCannotTell) {
  for (const Camera& prior : {Guess(), FromExif(1700)}) {
    EXPECT_EQ(CalibrateOn(prior, {{.turn_radians = 0}}).camera, prior);
    EXPECT_EQ(CalibrateOn(prior, {{.on_plane = 1}}).camera, prior);
  }
}

TEST(Calibration, KeepsThePriorIfThePairsDisagree) {
  const std::vector<TwoViewRecipe> two_cameras{{.camera = FromExif(900), .turn_radians = 0.3},
                                               {.camera = FromExif(1600), .turn_radians = 0.3}};
  EXPECT_EQ(CalibrateOn(Guess(), two_cameras).camera, Guess());
  EXPECT_EQ(CalibrateOn(Guess(), {{.inliers = 0}}).camera, Guess());
}

TEST(Calibration, ThreadsChangeNothing) {
  EXPECT_EQ(CalibrateOn(Guess(), {{}}, 1).camera, CalibrateOn(Guess(), {{}}, 5).camera);
}

}  // namespace
}  // namespace tiepoint::test
