// Tests the parts of bundle adjustment. tests/peers compares the whole with Ceres.

#include <gtest/gtest.h>

#include "multiview/adjustment/reprojection.h"
#include "multiview/adjustment/schur_complement.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector2d;
using Eigen::Vector3d;
using Eigen::VectorXd;

// `residual_after(step)` returns the residual when one unknown has changed by `step`.
void ExpectDerivative(const Vector2d& analytic,
                      const std::function<Vector2d(double)>& residual_after) {
  constexpr double kStep = 1e-6;
  const Vector2d numeric = (residual_after(kStep) - residual_after(-kStep)) / (2 * kStep);
  EXPECT_LT((analytic - numeric).norm(), 1e-5 * (1 + numeric.norm()));
}

void ExpectAllDerivatives(const Camera& camera, const CameraPose& pose, const Vector3d& point) {
  const Measurement measurement{0, 0, 400, 300, 0.5};
  const Lens lens(camera);
  const Reprojection error = Reproject(lens, pose, point, measurement);
  EXPECT_TRUE(error.residual.isApprox(0.5 * ResidualInPixels(lens, pose, point, measurement)));
  for (int i = 0; i < 3; ++i) {
    ExpectDerivative(error.by_point.col(i), [&](double step) {
      return Reproject(lens, pose, point + step * Vector3d::Unit(i), measurement).residual;
    });
  }
  for (int i = 0; i < 6; ++i) {
    ExpectDerivative(error.ByPose().col(i), [&](double step) {
      const Eigen::Vector<double, 6> change = step * Eigen::Vector<double, 6>::Unit(i);
      CameraPose moved = pose;
      moved.Move(change.head<3>(), change.tail<3>());
      return Reproject(lens, moved, point, measurement).residual;
    });
  }
  if (IsSpherical(camera.model)) return;
  for (int i = 0; i < std::ssize(camera.params); ++i) {
    const Vector2d analytic = Reproject(lens, pose, point, measurement, {&i, 1}).by_intrinsics[0];
    ExpectDerivative(analytic, [&](double step) {
      Camera changed = camera;
      changed.params[i] += step;
      return Reproject(Lens(changed), pose, point, measurement).residual;
    });
  }
}

TEST(Reproject, HasTheNumericDerivativesForEveryCameraModel) {
  for (const CameraModelInfo& info : CameraModels()) {
    SCOPED_TRACE(info.name);
    const Camera camera = DistortedCamera(info.model);
    for (std::uint32_t seed = 0; seed < 5; ++seed) {
      std::mt19937 random(seed);
      const CameraPose pose = PoseLookingAt(4 * RandomVector(random, 1).normalized(), {0, 0, 0});
      ExpectAllDerivatives(camera, pose, RandomVector(random, 1));
    }
    ExpectAllDerivatives(camera, {}, {0, 0, 2});
    if (IsFisheye(info.model) || IsSpherical(info.model))
      ExpectAllDerivatives(camera, {}, {1, 2, -0.3});
  }
}

// Each image has its own pose, except that the second is held, and all share the last slot.
BlockLayout LayoutWithSharedSlot(std::size_t images, int block_size) {
  BlockLayout layout(images, block_size);
  const int own_slots = std::min(kFirstIntrinsicSlot, block_size - 1);
  const int shared = layout.AddUnknowns(1);
  for (std::size_t image = 0; image < images; ++image) {
    if (image != 1) layout.Assign(image, 0, own_slots, layout.AddUnknowns(own_slots));
    layout.Assign(image, block_size - 1, 1, shared);
  }
  return layout;
}

// Fills a problem with random Jacobians, and returns the gradient of its linearised cost after the
// step, divided by that before. It is computed measurement by measurement.
template <int kRows, int kBlockSize>
double ShareOfGradientLeftByStep(const Bundle& bundle) {
  const MeasuredTracks& tracks = bundle.points.tracks;
  const MeasurementIndex index(tracks, bundle.images.size());
  const BlockLayout layout = LayoutWithSharedSlot(bundle.images.size(), kBlockSize);
  SchurComplement<kRows, kBlockSize> schur(tracks, index, layout, 2);
  std::mt19937 random(tracks.size());
  const auto draw = [&](double) { return std::normal_distribution<double>()(random); };
  std::vector<LinearizedMeasurement<kRows, kBlockSize>> plain;
  for (std::size_t point = 0; point < tracks.size(); ++point) {
    for (auto& one : schur.MeasurementsOf(point)) {
      one = {one.by_image.Zero().unaryExpr(draw), one.by_point.Zero().unaryExpr(draw),
             one.residual.Zero().unaryExpr(draw)};
      plain.push_back(one);
    }
    schur.EliminatePoint(point, 0);
  }
  schur.BuildReducedSystem(0);
  const VectorXd steps = schur.SolveForImages(bundle.images).value_or(VectorXd());
  EXPECT_EQ(steps.size(), std::ssize(layout.unknown_of_slot));
  VectorXd before = VectorXd::Zero(steps.size());
  VectorXd after = before;
  for (std::size_t point = 0; point < tracks.size(); ++point) {
    Vector3d by_point = Vector3d::Zero();
    for (std::uint32_t i = tracks.starts[point]; i < tracks.starts[point + 1]; ++i) {
      const auto slots = Eigen::seqN(tracks.measurements[i].image * kBlockSize, kBlockSize);
      const MatrixXd by_image = plain[i].by_image;
      const VectorXd residual = plain[i].residual + by_image.lazyProduct(steps(slots)) +
                                plain[i].by_point * schur.StepOfPoint(point, steps);
      before(slots) += by_image.transpose().lazyProduct(plain[i].residual);
      after(slots) += by_image.transpose().lazyProduct(residual);
      by_point += plain[i].by_point.transpose().lazyProduct(residual);
    }
    EXPECT_LT(by_point.norm(), 1e-8);
  }
  return layout.Contract(after).norm() / layout.Contract(before).norm();
}

TEST(SchurComplement, SolvesASmallSystemExactly) {
  const Bundle bundle = StreetBundle(DistortedCamera(CameraModel::kPinhole), 6, 0, 1);
  EXPECT_LT((ShareOfGradientLeftByStep<3, 4>(bundle)), 1e-10);
  EXPECT_LT((ShareOfGradientLeftByStep<2, 8>(bundle)), 1e-10);
  EXPECT_LT((ShareOfGradientLeftByStep<2, 12>(bundle)), 1e-10);
  EXPECT_LT((ShareOfGradientLeftByStep<2, 16>(bundle)), 1e-10);
}

// The iteration ends at a hundredth of the gradient in the preconditioner's norm, which is not
// this.
TEST(SchurComplement, SolvesALargeSystemByConjugateGradients) {
  const Bundle bundle = StreetBundle(DistortedCamera(CameraModel::kPinhole), 100, 0, 2);
  EXPECT_LT((ShareOfGradientLeftByStep<3, 4>(bundle)), 0.05);
  EXPECT_LT((ShareOfGradientLeftByStep<2, 8>(bundle)), 0.05);
}

}  // namespace
}  // namespace tiepoint::test
