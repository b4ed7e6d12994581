#include "multiview/look_alikes/look_alikes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numbers>
#include <numeric>

#include "geometry/cameras/camera_model.h"
#include "multiview/look_alikes/mirrored_images.h"
#include "multiview/synthetic_scene.h"

namespace tiepoint::test {
namespace {

using Eigen::Vector3d;

// Points with the same look match each other, and `copy` tells them apart.
struct Landmark {
  Vector3d position;
  int look;
  int copy = 0;
};

// A capture whose images are numbered in a random order, as content order has them. Each pair has
// the matches between the two copies that give it the most.
class LookAlikeScene {
 public:
  LookAlikeScene(std::span<const Landmark> landmarks, std::vector<CameraPose> poses,
                 std::uint32_t seed)
      : steps_(poses.size()), keypoints_(poses.size()), seen_(poses.size()) {
    std::mt19937 random(seed);
    std::iota(steps_.begin(), steps_.end(), 0);
    std::ranges::shuffle(steps_, random);
    std::vector<Vector3d> points;
    for (const Landmark& landmark : landmarks) points.push_back(landmark.position);
    const Bundle bundle = ObservePoints(camera_, poses, points, 0.3, 14, random);
    for (std::size_t point = 0; point < bundle.points.size(); ++point) {
      const Landmark& landmark =
          landmarks[std::ranges::find(points, bundle.points.positions[point]) - points.begin()];
      for (const Measurement& at : bundle.points.tracks[point]) {
        const std::size_t image = std::ranges::find(steps_, at.image) - steps_.begin();
        seen_[image].emplace(landmark.look, std::pair(keypoints_[image].size(), landmark.copy));
        keypoints_[image].push_back({.x = at.x, .y = at.y, .scale = 2});
      }
    }
  }

  MatchGraph Graph() {
    std::vector<std::vector<FeatureSummary>> features;
    std::vector<MatchedPair> pairs;
    for (std::uint32_t second = 0; second < keypoints_.size(); ++second) {
      features.push_back(SummarizeKeypoints(keypoints_[second], camera_, 1));
      for (std::uint32_t first = 0; first < second; ++first) AddPair(first, second, pairs);
    }
    return {std::move(features), std::move(pairs)};
  }

  LookAlikeContext Context() const {
    return {.load_scene = [this](std::span<const std::uint32_t> images) {
      Scene scene{{{camera_}}, {}};
      for (const std::uint32_t image : images) scene.images.push_back({0, keypoints_[image]});
      return LoadedScene{scene};
    }};
  }

  ImagePlaces CaptureOrder() const {
    ImagePlaces places;
    for (const std::uint32_t step : steps_) places.emplace_back(Vector3d(step, 0, 0));
    return places;
  }

  std::vector<std::size_t> FalsePairs(const MatchGraph& graph) const {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < graph.pairs().size(); ++i) {
      if (is_false_.at({graph.pairs()[i].first, graph.pairs()[i].second})) found.push_back(i);
    }
    return found;
  }

 private:
  void AddPair(std::uint32_t first, std::uint32_t second, std::vector<MatchedPair>& pairs) {
    std::map<int, Matches> by_offset{{0, {}}};
    for (const auto& [look, from] : seen_[first]) {
      if (seen_[first].count(look) != 1 || seen_[second].count(look) != 1) continue;
      const auto [feature, copy] = seen_[second].find(look)->second;
      by_offset[copy - from.second].push_back({from.first, feature});
    }
    const auto& [offset, matches] = *std::ranges::max_element(
        by_offset, {}, [](const auto& group) { return group.second.size(); });
    if (matches.size() < 30) return;
    pairs.push_back({first, second, matches, matches.size()});
    is_false_[{first, second}] = offset != 0;
  }

  Camera camera_ = [] {
    Camera camera = IdealCamera(CameraModel::kPinhole, 800, 600, 720);
    camera.focal_known = true;
    return camera;
  }();
  // This is each image's place in the capture.
  std::vector<std::uint32_t> steps_;
  std::vector<std::vector<Keypoint>> keypoints_;
  // This has each image's features by their looks, with their copies.
  std::vector<std::multimap<int, std::pair<std::uint32_t, int>>> seen_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, bool> is_false_;
};

// Three equal houses stand 12 apart, above a garden that may tell them apart.
LookAlikeScene RowOfHouses(bool has_garden, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Landmark> landmarks;
  for (int look = 0; look < 900; ++look) {
    const Vector3d at = RandomVector(random, 1).cwiseProduct(Vector3d(6, 1, 2));
    for (int copy = -1; copy < 4; ++copy)
      landmarks.push_back({at + Vector3d(12 * copy, 0, 1), look, copy});
  }
  for (int look = 1000; has_garden && look < 2000; ++look) {
    const Vector3d at = RandomVector(random, 1).cwiseProduct(Vector3d(22, 1, 0.8));
    landmarks.push_back({at + Vector3d(15, 0, -2.2), look});
  }
  std::vector<CameraPose> poses;
  for (int i = 0; i < 22; ++i) {
    const Vector3d centre = Vector3d(1.4 * i, -8, 0) + RandomVector(random, 0.2);
    poses.push_back(PoseLookingAt(centre, centre + Vector3d::UnitY()));
  }
  return {landmarks, poses, seed};
}

LookAlikes Search(const MatchGraph& graph, const LookAlikeContext& context, int threads = 2) {
  StageTimeline timeline;
  return FindLookAlikes(graph, context, {threads, timeline});
}

TEST(LookAlikes, SurroundingsUnfoldARowOfHousesWithAnyThreads) {
  for (const std::uint32_t seed : {0, 1, 2}) {
    LookAlikeScene scene = RowOfHouses(/*has_garden=*/true, seed);
    const MatchGraph graph = scene.Graph();
    ASSERT_GT(scene.FalsePairs(graph).size(), graph.pairs().size() / 2);
    const LookAlikes found = Search(graph, scene.Context(), 1 + static_cast<int>(seed));
    EXPECT_EQ(found.rejected, scene.FalsePairs(graph));
    EXPECT_TRUE(found.disputed.empty());
  }
}

TEST(LookAlikes, WithoutSurroundingsAPairIsDisputed) {
  LookAlikeScene scene = RowOfHouses(/*has_garden=*/false, 0);
  const MatchGraph graph = scene.Graph();
  EXPECT_FALSE(Search(graph, scene.Context()).disputed.empty());
}

TEST(LookAlikes, OnlyAFoldedModelContradictsTruePairs) {
  LookAlikeScene scene = RowOfHouses(/*has_garden=*/true, 0);
  const MatchGraph graph = scene.Graph();
  const std::vector<PairEvidence> evidence = MeasurePairEvidence(graph, 1);
  Subgraph all{std::vector<std::uint32_t>(graph.image_count()),
               std::vector<std::size_t>(graph.pairs().size())};
  std::iota(all.images.begin(), all.images.end(), 0);
  std::iota(all.pairs.begin(), all.pairs.end(), 0);
  Subgraph sound{all.images};
  std::ranges::set_difference(all.pairs, scene.FalsePairs(graph), std::back_inserter(sound.pairs));
  const auto count_contradictions = [&](const Subgraph& subgraph) {
    StageTimeline timeline;
    const OpenModel model(graph, evidence, subgraph, scene.Context().load_scene, {2, timeline});
    return std::ranges::count_if(sound.pairs, [&](std::size_t pair) {
      return model.CanJudge(pair) && model.ContradictsMainMotion(pair);
    });
  };
  EXPECT_EQ(count_contradictions(sound), 0);
  EXPECT_GT(count_contradictions(all), 0);
}

TEST(LookAlikes, PlacesCountOnlyIfTheyProveMeaningful) {
  LookAlikeScene scene = RowOfHouses(/*has_garden=*/true, 0);
  const MatchGraph graph = scene.Graph();
  const std::vector<PairEvidence> evidence = MeasurePairEvidence(graph, 1);
  const std::vector<PairTrust> plain = MeasureTrust(graph, evidence, {});
  std::vector<ImagePlaces> places{scene.CaptureOrder()};
  const std::vector<PairTrust> ordered = MeasureTrust(graph, evidence, places);
  for (const std::size_t pair : scene.FalsePairs(graph))
    EXPECT_LT(ordered[pair].score, plain[pair].score / 10);

  std::mt19937 random(0);
  std::ranges::shuffle(places[0], random);
  places.emplace_back(graph.image_count(), Vector3d::Zero());
  places.emplace_back(graph.image_count(), std::nullopt);
  EXPECT_TRUE(std::ranges::equal(MeasureTrust(graph, evidence, places), plain, {},
                                 &PairTrust::score, &PairTrust::score));
}

TEST(LookAlikes, ACertainPairIsNeverRejected) {
  LookAlikeScene scene = RowOfHouses(/*has_garden=*/true, 0);
  const MatchGraph graph = scene.Graph();
  const std::size_t kept = scene.FalsePairs(graph).front();
  LookAlikeContext context = scene.Context();
  context.is_certain = [&](const MatchedPair& pair) { return &pair == &graph.pairs()[kept]; };
  EXPECT_EQ(std::ranges::count(Search(graph, context).rejected, kept), 0);
}

TEST(LookAlikes, AModelPassesTheClosureOfALoop) {
  std::mt19937 random(0);
  const auto on_circle = [](double turns, double radius) {
    const double angle = 2 * std::numbers::pi * turns;
    return Vector3d(radius * std::cos(angle), radius * std::sin(angle), 0);
  };
  std::vector<Landmark> landmarks(3000);
  for (int look = 0; look < std::ssize(landmarks); ++look)
    landmarks[look] = {on_circle(look / 3000.0, 16) + RandomVector(random, 2), look};
  std::vector<CameraPose> poses(36);
  for (int i = 0; i < std::ssize(poses); ++i)
    poses[i] = PoseLookingAt(on_circle(i / 36.0, 8), on_circle(i / 36.0, 16));
  LookAlikeScene scene(landmarks, poses, 0);
  LookAlikeContext context = scene.Context();
  context.places = {scene.CaptureOrder()};
  int models = 0;
  context.load_scene = [&](std::span<const std::uint32_t> images) {
    ++models;
    return scene.Context().load_scene(images);
  };
  const LookAlikes found = Search(scene.Graph(), context);
  EXPECT_EQ(models, 1);
  EXPECT_TRUE(found.rejected.empty() && found.disputed.empty());
}

TEST(LookAlikes, StraysAreTheMatchesWithTheNextCopy) {
  std::vector<FeatureSummary> features(kGridCellsPerImage);
  MatchedPair pair;
  Matches followers;
  for (std::uint32_t cell = 0; cell < features.size(); ++cell) {
    features[cell].cell = static_cast<std::uint8_t>(cell);
    const bool is_true = cell % kGridCellsAcross >= 4;
    pair.inliers.push_back({cell, is_true ? cell - 4 : cell + 12});
    if (is_true) followers.push_back(pair.inliers.back());
  }
  pair.unguided_count = pair.inliers.size() / 2;
  // In a spherical photo the same matches have merely crossed the seam.
  std::vector<FeatureSummary> on_sphere = features;
  for (FeatureSummary& feature : on_sphere) feature.is_on_sphere = true;
  RemoveStrays(on_sphere, on_sphere, pair);
  EXPECT_EQ(pair.inliers.size(), features.size());
  RemoveStrays(features, features, pair);
  EXPECT_EQ(pair.inliers, followers);
  EXPECT_EQ(pair.unguided_count, followers.size() / 2);
}

TEST(LookAlikes, AMirroredGroupIsFoundAndItsWeakNeighbourIsNot) {
  // Images 0 to 2 are one group, 3 and 4 are mirrored, and 5 is merely weak.
  std::vector<MatchedPair> pairs;
  const auto add = [&](std::uint32_t first, std::uint32_t second, std::size_t inliers) {
    pairs.push_back({first, second, Matches(inliers), inliers});
  };
  for (const auto& [first, second] : {std::pair(0, 1), {1, 2}, {3, 4}}) add(first, second, 500);
  for (const auto& [first, second] : {std::pair(2, 3), {2, 5}, {4, 5}}) add(first, second, 50);
  const MatchGraph graph(std::vector(6, std::vector<FeatureSummary>(1)), pairs);
  const auto count_matches = [](const MatchedPair& pair, Handedness handedness) -> std::size_t {
    const bool are_opposite = pair.second == 3 || pair.first == 4;
    if (handedness == Handedness::kOpposite) return are_opposite ? 100 : 2;
    return are_opposite ? 5 : 20;
  };
  EXPECT_EQ(FindMirroredImages(graph, count_matches, 2),
            (std::vector<bool>{false, false, false, true, true, false}));
}

}  // namespace
}  // namespace tiepoint::test
