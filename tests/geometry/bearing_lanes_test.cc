#include "geometry/cameras/bearing_lanes.h"

#include <gtest/gtest.h>

#include "support/two_views.h"

namespace tiepoint::test {
namespace {

void ExpectLaneNear(const VectorLanes& found, int lane, const Eigen::Vector3d& truth,
                    double share) {
  const Eigen::Vector3d vector(found.x[lane], found.y[lane], found.z[lane]);
  ASSERT_EQ(vector.allFinite(), truth.allFinite());
  if (truth.allFinite()) {
    EXPECT_LE((vector - truth).norm(), share * truth.norm());
  }
}

TEST(LensForLanes, EqualsTheLens) {
  constexpr double kPixelSize = 1.5;
  std::vector<Camera> cameras{
      {CameraModel::kPinhole, 1600, 1200, {900, 1300, 700, 650}},
      {CameraModel::kSimpleRadial, 1600, 1200, {900, 800, 600, 0.2}},
      // This lens folds over within the image, so its corners show no direction.
      {CameraModel::kSimpleRadial, 1600, 1200, {900, 800, 600, -0.2}},
      {CameraModel::kRadial, 1600, 1200, {900, 800, 600, -0.3, 0.09}},
      {CameraModel::kOpenCv, 1600, 1200, {900, 1300, 700, 650, -0.3, 0.09, 0.01, -0.02}}};
  for (const CameraModelInfo& info : CameraModels())
    cameras.push_back(IdealCamera(info.model, 1600, 1200, 900));
  Dice dice(0);
  for (const Camera& camera : cameras) {
    SCOPED_TRACE(InfoOf(camera.model).name);
    const Lens lens(camera);
    const LensForLanes for_lanes(camera, kPixelSize);
    for (int block = 0; block < 50; ++block) {
      Lanes x{};
      Lanes y{};
      for (int lane = 0; lane < kFloatsPerSimdVector; ++lane) {
        x[lane] = static_cast<float>(dice.Between(0, 1600));
        y[lane] = static_cast<float>(dice.Between(0, 1200));
      }
      if (block == 0) x[3] = NAN;
      BearingLanes found{};
      for_lanes.Unproject({x, y}, found);
      for (int lane = 0; lane < kFloatsPerSimdVector; ++lane) {
        const Bearing truth = lens.Unproject({double{x[lane]}, double{y[lane]}});
        ExpectLaneNear(found.ray, lane, truth.ray, 1e-6);
        ExpectLaneNear(found.derivative_by_x, lane, kPixelSize * truth.derivative_by_x, 1e-4);
        ExpectLaneNear(found.derivative_by_y, lane, kPixelSize * truth.derivative_by_y, 1e-4);
      }
    }
  }
}

}  // namespace
}  // namespace tiepoint::test
