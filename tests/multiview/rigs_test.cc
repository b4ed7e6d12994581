// Tests bundle adjustment and alignment with rigs, on exact poses and noisy keypoints.

#include <gtest/gtest.h>

#include <numbers>

#include "multiview/adjustment/reprojection.h"
#include "multiview/alignment/align.h"
#include "multiview/alignment/gps_fit.h"
#include "multiview/rigs/mount_fit.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;
using Eigen::VectorXd;

constexpr double kOneDegree = std::numbers::pi / 180;

// A rig that goes along x between two rough walls, at y = 6 and y = -6.
struct RigPlan {
  // These are the directions in which the cameras look.
  std::vector<Vector3d> gazes = {{0, 1, 0}, {0.1, -1, 0.05}};
  int frames = 10;
  // The rig turns by up to these angles about x, y and z.
  Vector3d sway = Vector3d::Constant(0.15);
  // The last camera is late in these frames.
  std::vector<int> late_frames = {};
  int points_per_step = 12;
};

// The images are numbered frame by frame, and each has the mount of its place in the frame.
Bundle RigBundle(const RigPlan& plan) {
  std::mt19937 random(plan.frames);
  BundleRigs rigs;
  for (const Vector3d& gaze : plan.gazes) {
    const Vector3d centre = 0.3 * gaze + RandomVector(random, 0.2);
    rigs.mounts.push_back({PoseLookingAt(centre, centre + gaze)});
  }
  std::vector<CameraPose> poses;
  for (int frame = 0; frame < plan.frames; ++frame) {
    CameraPose rig;
    rig.Move(Vector3d(0.8 * frame, 0, 0) + RandomVector(random, 0.2),
             RandomVector(random, 1).cwiseProduct(plan.sway));
    rigs.frames.emplace_back();
    for (std::uint32_t mount = 0; mount < rigs.mounts.size(); ++mount) {
      rigs.frames.back().push_back({static_cast<std::uint32_t>(poses.size()), mount});
      poses.push_back(ComposedPose(rig, rigs.mounts[mount].pose));
    }
    if (std::ranges::count(plan.late_frames, frame) > 0)
      poses.back().Move(RandomVector(random, 0.4), RandomVector(random, 0.1));
  }
  std::vector<Vector3d> walls;
  for (int i = -4 * plan.points_per_step; i < (plan.frames + 3) * plan.points_per_step; ++i) {
    for (const double y : {-6, 6})
      walls.emplace_back(Vector3d(0.8 * i / plan.points_per_step, y, 0) + RandomVector(random, 2));
  }
  Bundle bundle =
      ObservePoints(DistortedCamera(CameraModel::kSimpleRadial), poses, walls, 0.2, 100, random);
  bundle.rigs = std::move(rigs);
  return bundle;
}

// A plain solver: Gauss-Newton on all unknowns at once, with numeric derivatives and no robust
// loss. Each frame has the pose of its last image, which alone may be held.
class DenseRigAdjustment {
 public:
  explicit DenseRigAdjustment(Bundle start) : bundle_(std::move(start)) {}

  Bundle Run() && {
    const Eigen::Index size = 1 + 6 * std::ssize(bundle_.rigs.mounts) +
                              6 * std::ssize(bundle_.rigs.frames) +
                              3 * std::ssize(bundle_.points.positions);
    for (int iteration = 0; iteration < 6; ++iteration) {
      constexpr double kStep = 1e-7;
      const VectorXd residuals = ResidualsOf(Moved(VectorXd::Zero(size)));
      Eigen::MatrixXd jacobian(residuals.size(), size);
      for (Eigen::Index i = 0; i < size; ++i)
        jacobian.col(i) = (ResidualsOf(Moved(kStep * VectorXd::Unit(size, i))) - residuals) / kStep;
      Eigen::MatrixXd normal = jacobian.transpose() * jacobian;
      normal.diagonal().array() += 1e-9;
      bundle_ = Moved(-normal.llt().solve(jacobian.transpose() * residuals));
    }
    return std::move(bundle_);
  }

 private:
  Bundle Moved(const VectorXd& step) const {
    Bundle moved = bundle_;
    const double* next = step.data();
    const auto take = [&] { return Vector3d(std::exchange(next, next + 3)); };
    const auto move = [&](CameraPose& pose, bool is_held) {
      const Vector3d shift = take();
      const Vector3d turn = take();
      if (!is_held) pose.Move(shift, turn);
    };
    moved.cameras[0].camera.params[0] += *next++;
    for (BundleMount& mount : moved.rigs.mounts) move(mount.pose, mount.is_fixed);
    for (const std::vector<MountedImage>& frame : moved.rigs.frames) {
      BundleImage& last = moved.images[frame.back().image];
      move(last.pose, last.freedom == PoseFreedom::kFixed);
      for (const MountedImage one : std::span(frame).first(frame.size() - 1))
        moved.images[one.image].pose = moved.rigs.PoseOfMate(one, frame.back(), last.pose);
    }
    for (Vector3d& position : moved.points.positions) position += take();
    return moved;
  }

  static VectorXd ResidualsOf(const Bundle& bundle) {
    const Lens lens(bundle.cameras[0].camera);
    const FreeIntrinsic& focal = bundle.cameras[0].free_intrinsics[0];
    std::vector<double> residuals{(bundle.cameras[0].camera.params[0] - focal.prior) / focal.sigma};
    for (std::size_t point = 0; point < bundle.points.size(); ++point) {
      for (const Measurement& one : bundle.points.tracks[point]) {
        const Eigen::Vector2d residual = ResidualInPixels(lens, bundle.images[one.image].pose,
                                                          bundle.points.positions[point], one);
        residuals.insert(residuals.end(), residual.begin(), residual.end());
      }
    }
    return VectorXd::Map(residuals.data(), std::ssize(residuals));
  }

  Bundle bundle_;
};

// Frees the last mount and the focal length, and moves all that is free off the truth.
Bundle DisturbedRig(Bundle bundle) {
  std::mt19937 random(bundle.images.size());
  bundle.cameras[0].free_intrinsics = {{0, 902, 5}};
  bundle.rigs.mounts.back().is_fixed = false;
  bundle.rigs.mounts.back().pose.Move(RandomVector(random, 0.01), RandomVector(random, 0.002));
  for (BundleImage& image : bundle.images) {
    if (image.freedom == PoseFreedom::kFree)
      image.pose.Move(RandomVector(random, 0.01), RandomVector(random, 0.002));
  }
  return bundle;
}

std::vector<Vector3d> StereoAndRear() { return {{0, 1, 0}, {0.3, 1, 0}, {0.1, -1, 0.05}}; }

TEST(AdjustBundleWithRigs, FindsTheMinimumOfAPlainSolver) {
  Bundle truth = RigBundle({.gazes = StereoAndRear(), .frames = 5, .points_per_step = 3});
  // The held image is of the free mount, and so its frame's other images move with that mount.
  truth.images[2].freedom = PoseFreedom::kFixed;
  Bundle tuned = DisturbedRig(truth);
  const Bundle plain = DenseRigAdjustment(tuned).Run();
  const AdjustmentSummary summary =
      AdjustBundle(tuned, {.loss_scale = 1e4, .max_iterations = 50, .function_tolerance = 1e-10});
  EXPECT_LT(summary.iterations, 15);
  for (std::size_t i = 0; i < truth.images.size(); ++i)
    EXPECT_LT(DeviationOfPoses(tuned.images[i].pose, plain.images[i].pose, 1), 1e-5);
  EXPECT_LT(DeviationOfPoses(tuned.rigs.mounts[2].pose, plain.rigs.mounts[2].pose, 1), 1e-5);
  EXPECT_NEAR(tuned.cameras[0].camera.params[0], plain.cameras[0].camera.params[0], 1e-3);
  EXPECT_EQ(tuned.rigs.mounts[1].pose.centre, truth.rigs.mounts[1].pose.centre);
  EXPECT_EQ(tuned.images[2].pose.centre, truth.images[2].pose.centre);
}

// These many frames take the sparse factor.
TEST(AdjustBundleWithRigs, FitsALongWalkAsWellAsTheTruthOnAnyNumberOfThreads) {
  Bundle truth = RigBundle({.frames = 150, .points_per_step = 3});
  Bundle one = DisturbedRig(truth);
  Bundle many = one;
  const double cost_of_truth = AdjustBundle(truth, {.max_iterations = 0}).final_cost;
  EXPECT_LT(AdjustBundle(one, {.threads = 1}).final_cost, cost_of_truth);
  AdjustBundle(many, {.threads = 5});
  EXPECT_EQ(one.points.positions, many.points.positions);
}

enum class MountsAre : std::uint8_t { kGiven, kUnknown };

// A rig's scene, with what a test asks of its model.
struct RigScene : SyntheticScene {
  RigScene(const Bundle& its_truth, MountsAre mounts)
      : SyntheticScene(its_truth), truth(its_truth) {
    scene.cameras[0].is_fixed = true;
    for (const BundleMount& mount : truth.rigs.mounts) {
      scene.mounts.emplace_back();
      if (mounts == MountsAre::kGiven) scene.mounts.back().given = mount.pose;
    }
    for (std::uint32_t frame = 0; frame < truth.rigs.frames.size(); ++frame) {
      for (const auto [image, mount] : truth.rigs.frames[frame])
        scene.images[image].rig = {frame, mount};
    }
  }

  SparseModel Align() const {
    StageTimeline timeline;
    return AlignScene(scene, pairs, {.threads = 2, .timeline = timeline});
  }

  // Expects one piece with every image where it belongs, and returns it.
  ModelPiece AlignIntoOnePiece() const {
    const SparseModel model = Align();
    EXPECT_EQ(model.pieces.size(), 1);
    EXPECT_EQ(model.pieces.at(0).images.size(), truth.images.size());
    EXPECT_LT(RelativeCentreError(model.pieces[0], truth), 0.004);
    return model.pieces[0];
  }

  // Returns how far the last camera's pose relative to the first is from the truth in one frame.
  double ErrorOfLastMount(const ModelPiece& piece, std::size_t frame, double depth) const {
    const std::vector<MountedImage>& images = truth.rigs.frames[frame];
    return DeviationOfPoses(
        PoseRelativeTo(PoseOf(piece.images.at(images.front().image)),
                       PoseOf(piece.images.at(images.back().image))),
        PoseRelativeTo(truth.rigs.mounts.front().pose, truth.rigs.mounts.back().pose), depth);
  }

  double ScaleOf(const ModelPiece& piece) const {
    return (PoseOf(piece.images.front()).centre - PoseOf(piece.images.back()).centre).norm() /
           (truth.images.front().pose.centre - truth.images.back().pose.centre).norm();
  }

  Bundle truth;
};

// This makes DeviationOfPoses() compare the rotations alone.
constexpr double kInfiniteDepth = std::numeric_limits<double>::infinity();

TEST(AlignSceneWithRigs, EstimatesTheMountsOfCamerasThatShareNoPoint) {
  const RigScene rig(RigBundle({}), MountsAre::kUnknown);
  const ModelPiece piece = rig.AlignIntoOnePiece();
  EXPECT_EQ(piece.frame_source, FrameSource::kArbitrary);
  EXPECT_LT(rig.ErrorOfLastMount(piece, 0, kInfiniteDepth), 0.1 * kOneDegree);
  EXPECT_NEAR(rig.ErrorOfLastMount(piece, 0, 1), rig.ErrorOfLastMount(piece, 7, 1), 1e-9);
}

TEST(AlignSceneWithRigs, HoldsGivenMountsAndTakesTheirScale) {
  for (const RigPlan& plan : {RigPlan(), RigPlan{.gazes = StereoAndRear()}}) {
    const RigScene rig(RigBundle(plan), MountsAre::kGiven);
    const ModelPiece piece = rig.AlignIntoOnePiece();
    EXPECT_EQ(piece.frame_source, FrameSource::kRig);
    EXPECT_LT(rig.ErrorOfLastMount(piece, 3, 1), 1e-9);
    EXPECT_NEAR(rig.ScaleOf(piece), 1, 0.02);
  }
}

TEST(AlignSceneWithRigs, JoinsNothingThatTheMotionLeavesOpen) {
  const Bundle level = RigBundle({.sway = {0, 0, 0.15}});
  EXPECT_EQ(RigScene(level, MountsAre::kUnknown).Align().pieces.size(), 2);
  RigScene(level, MountsAre::kGiven).AlignIntoOnePiece();
  const Bundle straight = RigBundle({.sway = Vector3d::Zero()});
  for (const MountsAre mounts : {MountsAre::kGiven, MountsAre::kUnknown}) {
    const SparseModel model = RigScene(straight, mounts).Align();
    EXPECT_EQ(model.pieces.size(), 2);
    EXPECT_EQ(model.pieces.at(0).frame_source, FrameSource::kArbitrary);
  }
}

TEST(CalibrateHandEye, DoesNotTakeTheNoiseOfManyFramesForTurns) {
  const CameraPose mount = PoseLookingAt({0.3, 0.1, 0.2}, {1, -1, 0});
  const auto calibrate = [&](const Vector3d& sway) {
    std::mt19937 random(static_cast<std::uint32_t>(100 * sway.sum()));
    std::vector<PosesInFrame> frames(2000);
    for (std::size_t i = 0; i < frames.size(); ++i) {
      auto& [first, second] = frames[i];
      first.Move(Vector3d(0.5 * i, 0, 0) + RandomVector(random, 0.2),
                 RandomVector(random, 1).cwiseProduct(sway));
      second = ComposedPose(first, mount);
      for (CameraPose* pose : {&first, &second})
        pose->Move(RandomVector(random, 0.002), RandomVector(random, 0.002));
      second.centre /= 4;
    }
    return CalibrateHandEye(frames, 5, std::nullopt);
  };
  EXPECT_FALSE(calibrate({0, 0, 0}));
  EXPECT_FALSE(calibrate({0, 0, 0.2}));
  const MountFit fit = calibrate({0, 0.1, 0.2}).value_or(MountFit());
  EXPECT_LT(DeviationOfPoses(fit.relative, mount, 5), 0.002);
  EXPECT_NEAR(fit.scale, 4, 0.01);
}

TEST(AlignSceneWithRigs, PlacesImagesWithoutMatchesAndFramesThatLackACamera) {
  RigScene rig(RigBundle({.gazes = StereoAndRear()}), MountsAre::kUnknown);
  std::erase_if(rig.pairs, [](const ScenePair& pair) {
    return pair.matches.first == 14 || pair.matches.second == 14;
  });
  rig.scene.images[6].rig.reset();
  EXPECT_LT(rig.ErrorOfLastMount(rig.AlignIntoOnePiece(), 4, kInfiniteDepth), 0.1 * kOneDegree);
}

TEST(AlignSceneWithRigs, EstimatesAGivenMountThatThePhotosContradict) {
  for (const double degrees : {1, 90}) {
    for (const RigPlan& plan : {RigPlan(), RigPlan{.gazes = {{0, 1, 0}, {0.3, 1, 0}}}}) {
      RigScene rig(RigBundle(plan), MountsAre::kGiven);
      CameraPose wrong = rig.truth.rigs.mounts[1].pose;
      wrong.Move(Vector3d::Zero(), Vector3d(0, 0, degrees * kOneDegree));
      rig.scene.mounts[1].given = wrong;
      const ModelPiece piece = rig.AlignIntoOnePiece();
      EXPECT_LT(rig.ErrorOfLastMount(piece, 0, kInfiniteDepth), 0.1 * kOneDegree);
      EXPECT_EQ(piece.frame_source, FrameSource::kArbitrary);
    }
  }
}

TEST(AlignSceneWithRigs, LetsGoOfImagesThatAreNotSynchronised) {
  const RigScene once(RigBundle({.late_frames = {4}}), MountsAre::kGiven);
  const ModelPiece piece = once.AlignIntoOnePiece();
  EXPECT_LT(once.ErrorOfLastMount(piece, 2, 1), 1e-9);
  EXPECT_GT(once.ErrorOfLastMount(piece, 4, 1), 0.1);
  RigPlan always{.late_frames = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}};
  EXPECT_EQ(RigScene(RigBundle(always), MountsAre::kGiven).Align().pieces.size(), 2);
  always.gazes = {{0, 1, 0}, {0.3, 1, 0}};
  RigScene(RigBundle(always), MountsAre::kGiven).AlignIntoOnePiece();
}

TEST(AlignSceneWithRigs, CarriesKnownPosesOverToTheOtherCameras) {
  for (const MountsAre mounts : {MountsAre::kGiven, MountsAre::kUnknown}) {
    RigScene rig(RigBundle({}), mounts);
    for (std::size_t image = 1; image < rig.scene.images.size(); image += 2)
      rig.scene.images[image].known_pose = rig.truth.images[image].pose;
    for (const PlacedImage& placed : rig.AlignIntoOnePiece().images)
      EXPECT_LT(DeviationOfPoses(PoseOf(placed), rig.truth.images[placed.image].pose, 6), 0.002);
  }
}

TEST(AlignSceneWithRigs, TurnsIntoAnEarlierFrameButKeepsTheScaleOfTheRig) {
  RigScene rig(RigBundle({.gazes = StereoAndRear()}), MountsAre::kGiven);
  rig.scene.policy.earlier_frames = {{FrameSource::kRig}};
  for (std::size_t image = 0; image < rig.scene.images.size(); ++image) {
    const CameraPose& pose = rig.truth.images[image].pose;
    rig.scene.images[image].earlier_pose = {0, {pose.rotation, 1.05 * pose.centre}};
  }
  const ModelPiece piece = rig.AlignIntoOnePiece();
  EXPECT_LT(rig.ErrorOfLastMount(piece, 0, 1), 1e-9);
  EXPECT_LT(DeviationOfPoses(PoseOf(piece.images[0]), rig.truth.images[0].pose, 50), 0.01);
  rig.scene.policy.earlier_frames = {{FrameSource::kKnownPositions}};
  EXPECT_NEAR(rig.ScaleOf(rig.AlignIntoOnePiece()), 1.05, 0.002);
}

TEST(FitToGps, KeepsTheScaleOfARigUnlessThePositionsRefuteIt) {
  const auto fit_with = [](double length_of_metre, double noise_m) {
    constexpr double kDegreesPerMetre = 1 / 111'000.0;
    std::mt19937 random(static_cast<std::uint32_t>(length_of_metre));
    std::vector<LocatedImage> images;
    for (std::uint32_t i = 0; i < 30; ++i) {
      const Vector3d centre = RandomVector(random, 20);
      const Vector3d fix = centre + RandomVector(random, noise_m);
      images.push_back({i,
                        length_of_metre * centre,
                        {kDegreesPerMetre * fix.y(), kDegreesPerMetre * fix.x(), fix.z()}});
    }
    return FitToGps(images, /*are_metres=*/true)
        .value_or(GpsFit{{.scale = 0}, {}})
        .similarity.scale;
  };
  EXPECT_EQ(fit_with(1.03, 2), 1);
  EXPECT_NEAR(fit_with(1.03, 0.01), 1 / 1.03, 0.005);
  EXPECT_NEAR(fit_with(1000, 2), 0.001, 1e-4);
}

}  // namespace
}  // namespace tiepoint::test
