#include "multiview/alignment/localization.h"

#include <gtest/gtest.h>

#include "geometry/cameras/lens.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

CameraPose TruePoseOfQuery() { return PoseLookingAt({1, -10, 2}, Vector3d::Zero()); }

// Returns matches with points in a box of this half depth, of which every third is false.
std::vector<PointMatch> NoisyMatches(const Camera& camera, const CameraPose& pose,
                                     double half_depth, std::uint32_t seed) {
  std::mt19937 random(seed);
  const Lens lens(camera);
  std::vector<PointMatch> matches;
  for (std::uint32_t i = 0; i < 300; ++i) {
    const Vector3d ray =
        Vector3d(0, 0, 10) + RandomVector(random, 1).cwiseProduct(Vector3d(4, 3, half_depth));
    const Eigen::Vector2f pixel =
        (lens.Project(ray) + RandomVector(random, i % 3 == 0 ? 200 : 0.5).head<2>()).cast<float>();
    matches.push_back(
        {{pose.centre + pose.rotation.transpose() * ray, {0, i, pixel.x(), pixel.y(), 1}}, i});
  }
  return matches;
}

TEST(LocalizeImage, FindsThePoseThroughEveryLens) {
  for (const CameraModelInfo& info : CameraModels()) {
    const Camera camera = DistortedCamera(info.model);
    const std::array matches{NoisyMatches(camera, TruePoseOfQuery(), 3, 1)};
    const ImageLocalization found = LocalizeImage({camera, {}}, matches, 2);
    EXPECT_LT((found.pose.centre - TruePoseOfQuery().centre).norm(), 0.01) << info.name;
    EXPECT_NEAR(found.inliers.size(), 200, 2);
  }
}

TEST(LocalizeImage, EstimatesAnUnknownFocalLengthUnlessThePointsFaceItInAPlane) {
  const Camera guess = PriorCamera(CameraModel::kSimpleRadial, 1000, 750, {});
  for (const double focal : {450, 900, 4000}) {
    const Camera camera = IdealCamera(CameraModel::kSimpleRadial, 1000, 750, focal);
    const std::array deep{NoisyMatches(camera, TruePoseOfQuery(), 3, 2)};
    const ImageLocalization found = LocalizeImage({{}, guess}, deep, 2);
    EXPECT_NEAR(found.camera.params.at(0), focal, 0.005 * focal);
    const std::array flat{NoisyMatches(camera, TruePoseOfQuery(), 0, 2)};
    EXPECT_EQ(LocalizeImage({{}, guess}, flat, 2).outcome, LocalizationOutcome::kPoseUndetermined);
    EXPECT_EQ(LocalizeImage({camera, guess}, flat, 2).outcome, LocalizationOutcome::kLocalized);
  }
}

TEST(LocalizeImage, ACropOffCentreGetsItsOwnCameraOrElseNoPose) {
  const Camera crop{CameraModel::kPinhole, 1000, 750, {1350, 1350, 750, 560}};
  const CameraCandidates cameras{IdealCamera(CameraModel::kPinhole, 1000, 750, 900),
                                 PriorCamera(CameraModel::kSimpleRadial, 1000, 750, {})};
  std::array matches{NoisyMatches(crop, TruePoseOfQuery(), 1, 4)};
  EXPECT_LT((LocalizeImage(cameras, matches, 2).pose.centre - TruePoseOfQuery().centre).norm(),
            0.2);
  matches = {NoisyMatches(crop, TruePoseOfQuery(), 0, 4)};
  // The same pixels now show a slanted plane.
  for (PointMatch& match : matches[0]) {
    const Vector3d ray = TruePoseOfQuery().InCameraFrame(match.position);
    match.position =
        TruePoseOfQuery().centre + (match.position - TruePoseOfQuery().centre) / (1 + ray.x() / 15);
  }
  EXPECT_EQ(LocalizeImage(cameras, matches, 2).outcome, LocalizationOutcome::kPoseUndetermined);
}

TEST(LocalizeImage, GivesNoPoseBetweenEqualLookAlikesOrOnOnePoint) {
  const Camera camera = DistortedCamera(CameraModel::kPinhole);
  std::array matches{NoisyMatches(camera, TruePoseOfQuery(), 3, 3),
                     NoisyMatches(camera, TruePoseOfQuery(), 3, 3)};
  for (PointMatch& match : matches[1]) {
    match.position.x() += 30;
    match.point += 1000;
  }
  EXPECT_EQ(LocalizeImage({camera, {}}, matches, 2).outcome, LocalizationOutcome::kAmbiguous);
  matches[1].resize(150);
  EXPECT_LT((LocalizeImage({camera, {}}, matches, 2).pose.centre - TruePoseOfQuery().centre).norm(),
            0.01);
  matches[1].clear();
  for (PointMatch& match : matches[0]) match.point = 0;
  EXPECT_EQ(LocalizeImage({camera, {}}, matches, 2).outcome, LocalizationOutcome::kTooFewInliers);
}

}  // namespace
}  // namespace tiepoint::test
