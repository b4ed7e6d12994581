#include "geometry/cameras/lens.h"

#include <gmock/gmock.h>

#include <numeric>

#include "support/environment.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;
using enum CameraModel;

struct Example {
  CameraModel model;
  std::vector<double> params;
  // This is where pycolmap projects the direction (0.4, -0.3, 1).
  Vector2d pixel;

  Lens MakeLens() const { return Lens({model, 1600, 1200, params}); }
};

const std::vector<Example>& Examples() {
  static const std::vector<Example> examples{
      {kSimplePinhole, {900, 810, 590}, {1170.000000, 320.000000}},
      {kPinhole, {900, 920, 810, 590}, {1170.000000, 314.000000}},
      {kSimpleRadial, {900, 810, 590, -0.08}, {1162.800000, 325.400000}},
      {kRadial, {900, 810, 590, -0.1, 0.03}, {1161.675000, 326.243750}},
      {kOpenCv, {900, 920, 810, 590, -0.1, 0.03, 0.002, -0.004}, {1159.191000, 322.056900}},
      {kOpenCvFisheye, {900, 920, 810, 590, 0.05, -0.02, 0.01, -0.003}, {1147.136886, 331.528388}},
      {kFullOpenCv,
       {900, 920, 810, 590, -0.1, 0.03, 0.002, -0.004, 0.01, 0.05, -0.02, 0.004},
       {1155.312799, 325.030188}},
      {kFov, {900, 920, 810, 590, 0.9}, {1170.000000, 314.000000}},
      {kSimpleRadialFisheye, {900, 810, 590, 0.04}, {1146.696772, 337.477421}},
      {kRadialFisheye, {900, 810, 590, 0.04, -0.02}, {1146.388238, 337.708821}},
      {kThinPrismFisheye,
       {900, 920, 810, 590, 0.05, -0.02, 0.002, -0.004, 0.01, -0.003, 0.005, -0.001},
       {1145.968313, 332.770393}},
      {kRadTanThinPrismFisheye,
       {900, 920, 810, 590, 0.05, -0.02, 0.01, -0.003, 0.002, -0.0005, 0.002, -0.004, 0.005, -0.002,
        -0.001, 0.003},
       {1149.694853, 329.684048}},
      {kSimpleDivision, {900, 810, 590, -0.2}, {1153.602414, 332.298189}},
      {kDivision, {900, 920, 810, 590, 0.1}, {1179.480254, 306.731805}},
      {kSimpleFisheye, {900, 810, 590}, {1143.826278, 339.630291}},
      {kFisheye, {900, 920, 810, 590}, {1143.826278, 334.066520}},
      {kEucm, {900, 920, 810, 590, 0.62, 1.1}, {1143.309086, 334.463034}},
      {kEquirectangular, {1600, 1200}, {896.895153, 496.234622}},
  };
  return examples;
}

TEST(Lens, ProjectsAsColmapDoes) {
  ASSERT_EQ(Examples().size(), CameraModels().size());
  for (const Example& example : Examples()) {
    EXPECT_LT((example.MakeLens().Project({0.4, -0.3, 1}) - example.pixel).norm(), 1e-6)
        << InfoOf(example.model).name;
  }
}

TEST(Lens, UnprojectsToTheSameRayWithItsTrueDerivatives) {
  Dice dice(1);
  for (const Example& example : Examples()) {
    SCOPED_TRACE(InfoOf(example.model).name);
    const Lens lens = example.MakeLens();
    for (int trial = 0; trial < 50; ++trial) {
      const Vector2d pixel =
          trial == 0 ? Vector2d(810, 590) : Vector2d{dice.Between(0, 1600), dice.Between(0, 1200)};
      const Bearing bearing = lens.Unproject(pixel);
      EXPECT_NEAR(bearing.ray.norm(), 1, 1e-12);
      EXPECT_LT((lens.Project(bearing.ray) - pixel).norm(), 1e-5);
      const auto slope = [&](const Vector2d& step) -> Vector3d {
        return 8 * (lens.Unproject(pixel + step / 16).ray - lens.Unproject(pixel - step / 16).ray);
      };
      EXPECT_LT((bearing.derivative_by_x - slope({1, 0})).norm(), 1e-8);
      EXPECT_LT((bearing.derivative_by_y - slope({0, 1})).norm(), 1e-8);
    }
  }
}

TEST(Lens, ProjectsWithItsTrueDerivatives) {
  constexpr double kStep = 1e-6;
  const Vector3d ray(0.8, -0.6, 1.3);
  for (const Example& example : Examples()) {
    SCOPED_TRACE(InfoOf(example.model).name);
    const Lens lens = example.MakeLens();
    std::vector<int> parameters(IsSpherical(example.model) ? 0 : example.params.size());
    std::iota(parameters.begin(), parameters.end(), 0);
    std::vector<Vector2d> by_parameter(parameters.size());
    const ProjectedRay projected = lens.ProjectWithDerivatives(ray, parameters, by_parameter);
    EXPECT_LT((projected.pixel - lens.Project(ray)).norm(), 1e-9);
    for (int axis = 0; axis < 3; ++axis) {
      const Vector3d step = kStep / 2 * Vector3d::Unit(axis);
      const Vector2d slope = (lens.Project(ray + step) - lens.Project(ray - step)) / kStep;
      EXPECT_LT((projected.derivative_by_ray.col(axis) - slope).norm(), 1e-4) << axis;
    }
    for (const int index : parameters) {
      const auto pixel_after = [&](double step) {
        Example changed = example;
        changed.params[index] += step;
        return changed.MakeLens().Project(ray);
      };
      const Vector2d slope = (pixel_after(kStep / 2) - pixel_after(-kStep / 2)) / kStep;
      EXPECT_LT((by_parameter[index] - slope).norm(), 1e-4) << index;
    }
  }
}

TEST(Lens, MeasuresAcrossTheSeamOfASphericalImageOnly) {
  EXPECT_EQ(Lens(IdealCamera(kEquirectangular, 1000, 500, 0)).Offset({1, 20}, {998, 10}),
            Vector2d(3, 10));
  EXPECT_EQ(Lens(IdealCamera(kFisheye, 1000, 500, 300)).Offset({1, 20}, {998, 10}),
            Vector2d(-997, 10));
}

TEST(Lens, AFisheyeSeesBehindItself) {
  const Lens lens(IdealCamera(kSimpleRadialFisheye, 1000, 1000, 280));
  EXPECT_NEAR(lens.Unproject({990, 500}).ray.z(), std::cos(490.0 / 280), 1e-9);
}

TEST(Lens, NoRayReachesPastTheFoldOfThePolynomial) {
  const Lens lens({kSimpleRadial, 1600, 1200, {1000, 800, 600, -0.3}});
  EXPECT_TRUE(lens.Unproject({1490, 600}).ray.allFinite());
  EXPECT_FALSE(lens.Unproject({1520, 600}).ray.allFinite());
}

TEST(Lens, RefusesWhatItCannotModel) {
  const auto error_of = [](int model, const std::vector<double>& params) {
    return ErrorOf([&] { Lens({static_cast<CameraModel>(model), 10, 10, params}); });
  };
  EXPECT_THAT(error_of(18, {}), testing::HasSubstr("camera model 18 is not supported"));
  EXPECT_THAT(error_of(1, {1, 2, 3}), testing::HasSubstr("PINHOLE takes 4 values"));
  EXPECT_THAT(error_of(0, {0, 2, 3}), testing::HasSubstr("focal length"));
  EXPECT_THAT(error_of(0, {1, NAN, 3}), testing::HasSubstr("finite"));
  EXPECT_THAT(error_of(2, {900, 900, 500, 400}), testing::HasSubstr("k1"));
}

}  // namespace
}  // namespace tiepoint::test
