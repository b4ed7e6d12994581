#include "geometry/cameras/undistortion.h"

#include <gtest/gtest.h>

#include "geometry/cameras/lens.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

// Returns how far the border of the view stays from that of the photo, at its nearest.
double MarginOfView(const Camera& camera, const Camera& pinhole) {
  const Lens lens(camera);
  const Lens view(pinhole);
  double margin = INFINITY;
  const auto visit = [&](double x, double y) {
    const Eigen::Vector2d pixel = lens.Project(view.Unproject({x, y}).ray);
    margin =
        std::min({margin, pixel.minCoeff(), camera.width - pixel.x(), camera.height - pixel.y()});
  };
  for (int x = 0; x <= pinhole.width; ++x) {
    visit(x, 0);
    visit(x, pinhole.height);
  }
  for (int y = 0; y <= pinhole.height; ++y) {
    visit(0, y);
    visit(pinhole.width, y);
  }
  return margin;
}

TEST(Undistort, TheViewFillsThePhotoAndHasNoBlankPixel) {
  for (const CameraModelInfo& info : CameraModels()) {
    if (IsSpherical(info.model)) continue;
    const Camera camera = DistortedCamera(info.model);
    for (const int max_side : {0, 333}) {
      const UndistortedCamera view =
          Undistort(camera, {2.5, max_side}).value_or(UndistortedCamera());
      EXPECT_NEAR(MarginOfView(camera, view.pinhole), 0.5, 0.55) << info.name;
      EXPECT_TRUE(max_side == 0 || view.pinhole.width == max_side);
      EXPECT_FALSE(view.is_cut);
    }
  }
}

TEST(Undistort, ACentredPinholeStaysAndOneOutsideItsPhotoHasNoView) {
  Camera camera{CameraModel::kPinhole, 641, 480, {500.3, 499.1, 320.5, 240}};
  EXPECT_EQ(Undistort(camera, {2}).value_or(UndistortedCamera()).pinhole, camera);
  camera.params[2] = -5;
  EXPECT_FALSE(Undistort(camera, {2}));
}

TEST(Undistort, TheViewEndsWhereThePolynomialFolds) {
  const Camera camera{CameraModel::kSimpleRadial, 1000, 750, {500, 500, 375, -0.3}};
  const Camera pinhole = Undistort(camera, {2.9}).value_or(UndistortedCamera()).pinhole;
  EXPECT_NEAR(std::hypot(pinhole.width, pinhole.height) / 2 / 500, std::sqrt(1 / 0.9), 0.01);
}

}  // namespace
}  // namespace tiepoint::test
