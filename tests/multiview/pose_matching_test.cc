#include <gtest/gtest.h>

#include <atomic>
#include <map>
#include <numbers>
#include <set>

#include "base/feature_types.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/alignment/align.h"
#include "multiview/alignment/guided_resection.h"
#include "multiview/alignment/projection_search.h"
#include "multiview/alignment/refuted_links.h"
#include "multiview/alignment/triangulation.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

// Gives each point a random descriptor, of which each of its keypoints gets a noisy copy.
std::vector<Descriptors> DescribeKeypoints(const Bundle& truth, FeatureType type,
                                           std::uint32_t seed) {
  std::mt19937 random(seed);
  const DescriptorLayout& layout = LayoutOf(type);
  const int lowest = layout.element == ElementType::kInt8 ? -50 : 10;
  std::vector<Descriptors> all(truth.images.size(), Descriptors(type, 0));
  for (std::size_t point = 0; point < truth.points.size(); ++point) {
    std::vector<int> values(layout.width);
    for (int& value : values) value = lowest + static_cast<int>(random() % 100);
    for (const Measurement& seen : truth.points.tracks[point]) {
      all[seen.image].resize(seen.feature + 1);
      const std::span<std::uint8_t> row = all[seen.image].bytes().last(layout.row_bytes());
      for (int i = 0; i < layout.width; ++i)
        row[i] = static_cast<std::uint8_t>(values[i] + static_cast<int>(random() % 21) - 10);
      if (layout.has_sign) row.back() = point % 2 == 0 ? 1 : 255;
    }
  }
  return all;
}

// A scene with descriptors, whose tests remove most of the matches.
struct DescribedScene {
  explicit DescribedScene(int images, int points = 400, FeatureType type = FeatureType::kSift)
      : truth(OrbitBundle(DistortedCamera(CameraModel::kPinhole), images, points, 0.2, 11)),
        synthetic(truth),
        descriptors(DescribeKeypoints(truth, type, 1)) {
    synthetic.scene.cameras[0].is_fixed = true;
    for (std::uint32_t point = 0; point < truth.points.size(); ++point) {
      for (const Measurement& seen : truth.points.tracks[point])
        point_of_feature[{seen.image, seen.feature}] = point;
    }
  }

  // Keeps the matches for which `keeps(first image, second image, point)` is true.
  void KeepMatches(const std::function<bool(std::uint32_t, std::uint32_t, std::uint32_t)>& keeps) {
    for (ScenePair& pair : synthetic.pairs) {
      MatchedPair& matches = pair.matches;
      std::erase_if(matches.inliers, [&](Match match) {
        return !keeps(matches.first, matches.second,
                      point_of_feature.at({matches.first, match.first}));
      });
      matches.unguided_count = matches.inliers.size();
    }
    std::erase_if(synthetic.pairs,
                  [](const ScenePair& one) { return one.matches.inliers.empty(); });
  }

  SparseModel Align(std::vector<BarredPair> barred = {}, int threads = 2) {
    const DescriptorReader read = [&](std::uint32_t image) {
      ++reads;
      return descriptors[image];
    };
    StageTimeline timeline;
    return AlignScene(synthetic.scene, synthetic.pairs, {.threads = threads, .timeline = timeline},
                      {[&] { return DescriptorReader(read); }, std::move(barred)});
  }

  SparseModel AlignWithoutDescriptors() const {
    StageTimeline timeline;
    return AlignScene(synthetic.scene, synthetic.pairs, {.threads = 2, .timeline = timeline});
  }

  // Counts the observations in an image, and expects each to be of its track's true point.
  std::size_t CountTrueObservations(const ModelPiece& piece, std::uint32_t image) const {
    const ModelPoints& points = piece.points;
    std::size_t count = 0;
    for (std::size_t point = 0; point < points.size(); ++point) {
      std::set<std::uint32_t> true_points;
      for (std::uint32_t i = points.starts[point]; i < points.starts[point + 1]; ++i) {
        const auto [seen_in, feature] = points.observations[i];
        true_points.insert(point_of_feature.at({seen_in, feature}));
        if (seen_in == image) ++count;
      }
      EXPECT_EQ(true_points.size(), 1);
    }
    return count;
  }

  Bundle truth;
  SyntheticScene synthetic;
  std::vector<Descriptors> descriptors;
  std::map<Observation, std::uint32_t> point_of_feature;
  std::atomic<int> reads = 0;
};

// Returns how the scene's first image shows its points.
DescribedPoints PointsOfFirstImage(const DescribedScene& scene) {
  DescribedPoints points{.descriptors = scene.descriptors[0]};
  for (std::uint32_t feature = 0; feature < points.descriptors.size(); ++feature) {
    const std::uint32_t point = scene.point_of_feature.at({0, feature});
    points.appearances.push_back({point, scene.truth.points.positions[point], {0, feature}});
  }
  return points;
}

TEST(ProjectionSearch, FindsJustTheTrueMatchesForEveryTypeOfFeature) {
  for (const FeatureTypeInfo& info : kFeatureTypes) {
    SCOPED_TRACE(info.name);
    const DescribedScene scene(2, 3000, info.type);
    const DescribedPoints points = PointsOfFirstImage(scene);
    ProjectionSearch search(scene.synthetic.scene, 1, scene.descriptors[1], points);
    const std::vector<PointMatch> matches =
        search.Find(scene.truth.cameras[0].camera, scene.truth.images[1].pose, 12).matches;
    EXPECT_EQ(matches.size(), scene.truth.points.size());
    for (const PointMatch& match : matches) {
      EXPECT_EQ(points.appearances[match.point].point,
                scene.point_of_feature.at({1, match.measurement.feature}));
    }
  }
}

TEST(ProjectionSearch, PredictsItsChanceMatchesAndDropsThem) {
  const DescribedScene scene(2, 6000);
  const DescribedPoints points = PointsOfFirstImage(scene);
  ProjectionSearch search(scene.synthetic.scene, 1,
                          DescribeKeypoints(scene.truth, FeatureType::kSift, 2)[1], points);
  const Camera& camera = scene.truth.cameras[0].camera;
  const ProjectionMatches found = search.Find(camera, scene.truth.images[1].pose, 16);
  EXPECT_GT(found.expected_by_chance, 100);
  EXPECT_NEAR(found.matches.size(), found.expected_by_chance, 0.35 * found.expected_by_chance);
  EXPECT_TRUE(search.FindBeyondChance(camera, scene.truth.images[1].pose, 16).empty());
}

// A long lens looks at a small, flat patch that is tilted by 30 degrees.
TEST(IsRivalOf, IsTrueOfTheOppositeTiltButNotOfANearbyPose) {
  std::mt19937 random(3);
  const auto pose_at = [](double degrees) {
    const double angle = degrees * std::numbers::pi / 180;
    return PoseLookingAt(40 * Eigen::Vector3d(std::sin(angle), -std::cos(angle), 0), {0, 0, 0});
  };
  PoseHypothesis best{pose_at(30), {IdealCamera(CameraModel::kPinhole, 640, 480, 3000)}};
  for (std::uint32_t i = 0; i < 40; ++i) {
    const Eigen::Vector3d point = RandomVector(random, 1).cwiseProduct(Eigen::Vector3d(1, 0, 1));
    const Eigen::Vector2f pixel =
        Lens(best.camera.camera).Project(best.pose.InCameraFrame(point)).cast<float>();
    PointMatch& match = best.inliers.emplace_back();
    match.position = point;
    match.measurement = {0, i, pixel.x(), pixel.y(), 1};
    match.point = i;
  }
  EXPECT_FALSE(IsRivalOf(best, {pose_at(35), best.camera, best.inliers}));
  EXPECT_TRUE(IsRivalOf(best, {pose_at(-30), best.camera, best.inliers}));
}

TEST(MatchFromPoses, ExtendsTracksIntoAWeakImageButNotAcrossABarredPair) {
  DescribedScene scene(5);
  // Image 4 has only a tenth of its matches, and none with image 0. Only odd points are in image 0.
  scene.KeepMatches([](std::uint32_t first, std::uint32_t second, std::uint32_t point) {
    if (second == 4) return first != 0 && point % 10 == 0;
    return first != 0 || point % 2 == 1;
  });
  const auto points_of_last = [&](const SparseModel& model) {
    return static_cast<double>(scene.CountTrueObservations(model.pieces.at(0), 4));
  };
  const auto keypoints = static_cast<double>(scene.synthetic.keypoints[4].size());
  EXPECT_LT(points_of_last(scene.AlignWithoutDescriptors()), 0.15 * keypoints);
  EXPECT_GT(points_of_last(scene.Align()), 0.95 * keypoints);
  const double without_odd_points = points_of_last(scene.Align({{0, 4}}));
  EXPECT_GT(without_odd_points, 0.4 * keypoints);
  EXPECT_LT(without_odd_points, 0.7 * keypoints);
}

TEST(MatchFromPoses, ReadsNoDescriptorsForAStrongModel) {
  DescribedScene scene(4, 900);
  EXPECT_TRUE(scene.Align().unplaced.empty());
  EXPECT_EQ(scene.reads, 0);
}

// Leaves the last of five images about ten matches, all with its neighbour.
void WeakenLastImage(DescribedScene& scene) {
  scene.KeepMatches([](std::uint32_t first, std::uint32_t second, std::uint32_t point) {
    return second != 4 || (first == 3 && point < 12);
  });
}

TEST(MatchFromPoses, PlacesAnImageFromAFewSeeds) {
  for (const FeatureTypeInfo& info : kFeatureTypes) {
    SCOPED_TRACE(info.name);
    DescribedScene scene(5, 400, info.type);
    WeakenLastImage(scene);
    EXPECT_EQ(scene.AlignWithoutDescriptors().unplaced.size(), 1);
    const SparseModel model = scene.Align();
    EXPECT_TRUE(model.unplaced.empty());
    EXPECT_LT(RelativeCentreError(model.pieces.at(0), scene.truth), 0.003);
    EXPECT_GT(scene.CountTrueObservations(model.pieces.at(0), 4), 250);
  }
}

TEST(MatchFromPoses, LeavesOutAnImageThatLooksAlikeOrWhoseDescriptorsSayNothing) {
  DescribedScene scene(5);
  WeakenLastImage(scene);
  EXPECT_EQ(scene.Align({{.first = 0, .second = 4, .may_look_alike = true}}).unplaced.size(), 1);
  scene.descriptors[4] = DescribeKeypoints(scene.truth, FeatureType::kSift, 2)[4];
  EXPECT_EQ(scene.Align().unplaced.size(), 1);
  scene.descriptors[4] = DescribeKeypoints(scene.truth, FeatureType::kSurf, 1)[4];
  EXPECT_EQ(scene.Align().unplaced.size(), 1);
  scene.descriptors[4] = {};
  EXPECT_EQ(scene.Align().unplaced.size(), 1);
}

TEST(MatchFromPoses, JoinsTwoPiecesThroughOneImageOnAnyNumberOfThreads) {
  DescribedScene scene(8, 600);
  // Images 0 to 4 match the even points, and 5 to 7 the odd ones. Image 4 has a few of those too,
  // with image 5. Only six points are in both pieces, which is too few for any resection.
  scene.KeepMatches([](std::uint32_t first, std::uint32_t second, std::uint32_t point) {
    if (second <= 4) return point % 2 == 0 || point < 12;
    return point % 2 == 1 && (first > 4 || (first == 4 && second == 5 && point < 28));
  });
  // The pair between them has a wrong pose, as under a long lens, which defeats the global start.
  for (auto& [matches, pose, is_kept] : scene.synthetic.pairs) {
    if (matches.first == 4) pose = {.rotation = {0.6, 0, 0.8, 0}, .translation = {1, 0, 0}};
  }
  EXPECT_EQ(scene.AlignWithoutDescriptors().pieces.size(), 2);
  // Each piece's images look different at the other's points, except for the shared image.
  const std::vector<Descriptors> unrelated = DescribeKeypoints(scene.truth, FeatureType::kSift, 2);
  for (const auto& [feature, point] : scene.point_of_feature) {
    if (feature.image == 4 || point < 12 || (feature.image < 4) == (point % 2 == 0)) continue;
    const std::span<const std::uint8_t> row = unrelated[feature.image].row(feature.index);
    std::ranges::copy(row, &scene.descriptors[feature.image].bytes()[feature.index * row.size()]);
  }
  const SparseModel model = scene.Align();
  ASSERT_EQ(model.pieces.size(), 1);
  EXPECT_EQ(model.pieces[0].images.size(), 8);
  EXPECT_LT(RelativeCentreError(model.pieces[0], scene.truth), 0.003);
  EXPECT_EQ(scene.Align({}, 1).pieces.at(0).points.positions, model.pieces[0].points.positions);
}

TEST(FindRefutedLinks, RefutesAPoseThatOnlyItsPairsFit) {
  // These centres lie on a line, along which one can slide without changing an epipolar line.
  std::mt19937 random(3);
  std::vector<CameraPose> poses;
  for (const double x : {0, 1, 2, 3, 4, 5}) poses.push_back(PoseLookingAt({x, 0, 0}, {x, 8, 0}));
  std::vector<Eigen::Vector3d> cloud(400);
  for (Eigen::Vector3d& point : cloud)
    point = Eigen::Vector3d(2.5, 10, 0) + RandomVector(random, 2);
  const Bundle truth =
      ObservePoints(DistortedCamera(CameraModel::kPinhole), poses, cloud, 0.2, 100, random);
  const SyntheticScene synthetic(truth);
  Reconstruction reconstruction(synthetic.scene);
  const auto refutations = [&] {
    for (std::size_t image = 0; image < poses.size(); ++image)
      reconstruction.Place(image, poses[image]);
    reconstruction.bundle.points =
        Triangulate(truth.points.tracks, reconstruction, kMaxReprojectionError, 1).points;
    return FindRefutedLinks(reconstruction, truth.points.tracks, 2);
  };
  EXPECT_TRUE(refutations().links.empty());
  poses[5].centre.x() += 0.5;
  const Refutations refuted = refutations();
  EXPECT_EQ(refuted.images, std::vector<std::uint32_t>{5});
  EXPECT_EQ(refuted.links.size(), 5);
}

TEST(AlignScene, BlamesTheStillCameraForANoisyBurst) {
  std::mt19937 random(4);
  const std::vector<CameraPose> poses(4, PoseLookingAt({0, 0, 0}, {0, 1, 0}));
  std::vector<Eigen::Vector3d> cloud(600);
  for (Eigen::Vector3d& point : cloud) point = Eigen::Vector3d(0, 6, 0) + RandomVector(random, 3);
  SyntheticScene synthetic(
      ObservePoints(DistortedCamera(CameraModel::kPinhole), poses, cloud, 0.2, 100, random));
  synthetic.scene.cameras[0].camera.focal_known = false;
  StageTimeline timeline;
  const SparseModel model =
      AlignScene(synthetic.scene, synthetic.pairs, {.threads = 2, .timeline = timeline});
  EXPECT_EQ(std::ranges::count(model.unplaced, UnplacedReason::kNoParallax, &UnplacedImage::reason),
            4);
}

}  // namespace
}  // namespace tiepoint::test
