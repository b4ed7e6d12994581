// Tests the tuned bundle adjustment against the plain one on Ceres.

#include <gtest/gtest.h>

#include "geometry/cameras/camera_model.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "multiview/alignment/reconstruction.h"
#include "multiview/synthetic_scene.h"
#include "peers/ceres_adjuster.h"

namespace tiepoint::test {
namespace {

// Moves everything off the truth, weighs the measurements unevenly, and spoils a few.
Bundle Disturbed(Bundle bundle, std::uint32_t seed) {
  std::mt19937 random(seed);
  for (BundleCamera& one : bundle.cameras) {
    if (!IsSpherical(one.camera.model)) one.camera.params[0] *= 1.003;
    one.free_intrinsics = FreeIntrinsicsOf(one.camera);
  }
  for (BundleImage& image : bundle.images) {
    const Eigen::Vector3d shift = RandomVector(random, 0.01);
    const Eigen::Vector3d turn = RandomVector(random, 0.001);
    if (image.freedom == PoseFreedom::kFree) image.pose.Move(shift, turn);
  }
  // A spherical camera has few pixels to a degree, so its points move further for the same errors.
  const double reach = IsSpherical(bundle.cameras[0].camera.model) ? 0.06 : 0.01;
  for (Eigen::Vector3d& position : bundle.points.positions) position += RandomVector(random, reach);
  for (std::size_t point = 0; point < bundle.points.size(); point += 10) {
    Measurement& first = bundle.points.tracks.measurements[bundle.points.tracks.starts[point]];
    if (bundle.points.tracks[point].size() >= 5) first.x += 20;
  }
  for (Measurement& one : bundle.points.tracks.measurements)
    one.weight = std::uniform_real_distribution(0.5F, 1.0F)(random);
  return bundle;
}

// Adjusts a copy with each solver, expects the same costs, and returns both copies.
std::pair<Bundle, Bundle> ExpectSameMinimum(const Bundle& start) {
  const AdjustmentOptions to_convergence{
      .loss_scale = 1.5, .max_iterations = 200, .function_tolerance = 1e-10, .threads = 2};
  std::pair bundles(start, start);
  const AdjustmentSummary tuned = AdjustBundle(bundles.first, to_convergence);
  const AdjustmentSummary plain = AdjustBundleWithCeres(bundles.second, to_convergence);
  EXPECT_NEAR(tuned.initial_cost / plain.initial_cost, 1, 1e-9);
  EXPECT_NEAR(tuned.final_cost / plain.final_cost, 1, 1e-5);
  EXPECT_LT(tuned.final_cost, tuned.initial_cost / 2);
  return bundles;
}

TEST(AdjustBundle, FindsCeresMinimumForEveryCameraModel) {
  for (const CameraModelInfo& info : CameraModels()) {
    SCOPED_TRACE(info.name);
    const auto seed = static_cast<std::uint32_t>(info.model);
    const Bundle truth = OrbitBundle(DistortedCamera(info.model), 7, 120, 0.3, seed);
    const auto [tuned, plain] = ExpectSameMinimum(Disturbed(truth, seed));
    EXPECT_NEAR(tuned.cameras[0].camera.params[0], plain.cameras[0].camera.params[0], 0.1);
  }
}

TEST(AdjustBundle, FindsCeresPosesWhenSomeAreFixed) {
  Bundle truth = OrbitBundle(DistortedCamera(CameraModel::kSimpleRadial), 9, 150, 0.3, 1);
  for (const int image : {0, 4, 8}) truth.images[image].freedom = PoseFreedom::kFixed;
  truth.images[2].freedom = PoseFreedom::kRotationOnly;
  const auto [tuned, plain] = ExpectSameMinimum(Disturbed(truth, 1));
  for (std::size_t i = 0; i < truth.images.size(); ++i) {
    EXPECT_LT((tuned.images[i].pose.centre - plain.images[i].pose.centre).norm(), 1e-4);
    EXPECT_TRUE(tuned.images[i].pose.rotation.isApprox(plain.images[i].pose.rotation, 1e-5));
  }
  EXPECT_EQ(tuned.images[4].pose.rotation, truth.images[4].pose.rotation);
  EXPECT_EQ(tuned.images[2].pose.centre, truth.images[2].pose.centre);
  EXPECT_EQ(tuned.images[4].pose.centre, truth.images[4].pose.centre);
}

// These many images take conjugate gradients, with cameras within a cluster and across several.
TEST(AdjustBundle, FindsCeresMinimumOfLargeScenes) {
  for (const std::size_t images_per_camera : {1, 20, 90}) {
    SCOPED_TRACE(images_per_camera);
    Bundle truth = StreetBundle(DistortedCamera(CameraModel::kSimpleRadial), 90, 0.3, 2);
    truth.cameras.resize(1 + 89 / images_per_camera, BundleCamera(truth.cameras[0]));
    for (std::size_t i = 0; i < truth.images.size(); ++i)
      truth.images[i].camera = i / images_per_camera;
    ExpectSameMinimum(Disturbed(truth, 2));
  }
}

TEST(AdjustBundle, GivesTheSameBitsOnAnyNumberOfThreads) {
  Bundle one = Disturbed(StreetBundle(DistortedCamera(CameraModel::kOpenCv), 80, 0.3, 3), 3);
  Bundle many = one;
  EXPECT_EQ(AdjustBundle(one, {.max_iterations = 4, .threads = 1}).final_cost,
            AdjustBundle(many, {.max_iterations = 4, .threads = 5}).final_cost);
  EXPECT_EQ(one.points.positions, many.points.positions);
}

}  // namespace
}  // namespace tiepoint::test
