#include "multiview/tie_points.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "base/disjoint_sets.h"
#include "multiview/random_match_graph.h"
#include "multiview/selected_inliers.h"
#include "multiview/track_quality.h"

namespace tiepoint::test {
namespace {

constexpr unsigned kSeeds = 20;
constexpr int kEveryTrack = std::numeric_limits<int>::max();

std::vector<MatchedPair> Select(const MatchGraph& graph, int observations, int threads = 2) {
  const Tracks tracks = BuildTracks(graph, threads);
  return KeepInliersOfTiePoints(graph, tracks,
                                SelectTiePoints(graph, tracks, observations, threads), threads);
}

// Returns the groups of images that a mapper joins, which takes 15 inliers a pair.
std::vector<std::vector<std::size_t>> GroupsOf(std::size_t images,
                                               const std::vector<MatchedPair>& pairs) {
  DisjointSets groups(images);
  for (const MatchedPair& pair : pairs) {
    if (pair.inliers.size() >= 15) groups.Join(pair.first, pair.second);
  }
  return groups.Sets();
}

// Returns the number of observations that each image has in the selected tracks.
std::vector<int> CountSelected(const MatchGraph& graph, int observations) {
  const Tracks tracks = BuildTracks(graph, 2);
  const std::vector<std::uint8_t> is_selected = SelectTiePoints(graph, tracks, observations, 2);
  std::vector<int> counts(graph.image_count());
  for (TrackId track = 0; track < tracks.size(); ++track) {
    for (const Observation observation : tracks[track])
      counts[observation.image] += is_selected[track];
  }
  return counts;
}

TEST(TiePoints, AMapperThatJoinsThemMeetsNoClash) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const MatchGraph graph = RandomMatchGraph({.false_share = 0.2}, seed);
    DisjointSets sets(graph.feature_count());
    for (const MatchedPair& pair : Select(graph, seed % 2 == 0 ? 200 : kEveryTrack)) {
      for (const Match inlier : pair.inliers)
        sets.Join(graph.IdOf(pair.first, inlier.first), graph.IdOf(pair.second, inlier.second));
    }
    for (std::uint32_t image = 0; image < graph.image_count(); ++image) {
      std::set<std::size_t> of_other_keypoints;
      for (std::uint32_t index = 0; index < graph.FeaturesOf(image).size();) {
        std::set<std::size_t> roots;
        for (std::uint32_t left = graph.CountOrientations(image, index); left > 0; --left)
          roots.insert(sets.Root(graph.IdOf(image, index++)));
        for (const std::size_t root : roots)
          ASSERT_TRUE(of_other_keypoints.insert(root).second) << seed;
      }
    }
  }
}

TEST(TiePoints, NoConnectedGroupIsSplit) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const MatchGraph graph =
        RandomMatchGraph({.overlap = 3, .false_share = 0.05 * (seed % 8)}, seed);
    for (const int observations : {1, 100}) {
      EXPECT_EQ(GroupsOf(graph.image_count(), Select(graph, observations)),
                GroupsOf(graph.image_count(), graph.pairs()))
          << seed;
    }
  }
}

TEST(TiePoints, OnlyABridgeGetsClashingInliersBack) {
  // Four of these 16 inliers share a feature with another, as happens without the cross-check.
  Matches inliers(16);
  for (std::uint32_t i = 0; i < inliers.size(); ++i) inliers[i] = {i, std::min(i, 11U)};
  EXPECT_EQ(Select(MatchGraphOf(2, 60, {{0, 1, inliers, 16}}), 1)[0].inliers.size(), 15);
  Matches others(20);
  for (std::uint32_t i = 0; i < others.size(); ++i) others[i] = {30 + i, 30 + i};
  const MatchGraph triangle =
      MatchGraphOf(3, 60, {{0, 1, inliers, 16}, {0, 2, others, 20}, {1, 2, others, 20}});
  EXPECT_EQ(Select(triangle, 1).back().inliers.size(), 12);
}

TEST(TiePoints, EveryPairKeepsItsFloor) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const MatchGraph graph = RandomMatchGraph({}, seed);
    const std::vector<MatchedPair> all = Select(graph, kEveryTrack);
    const std::vector<MatchedPair> few = Select(graph, 1);
    for (std::size_t i = 0; i < all.size(); ++i)
      ASSERT_GE(few[i].inliers.size(), std::min(all[i].inliers.size(), kMinTiePointsPerPair));
  }
}

TEST(TiePoints, ImagesGetAboutTheWantedNumberAndWeakOnesKeepAll) {
  constexpr int kWanted = 600;
  for (unsigned seed = 0; seed < 5; ++seed) {
    const MatchGraph graph = RandomMatchGraph({.points_per_step = 500}, seed);
    const std::vector<int> available = CountSelected(graph, kEveryTrack);
    std::vector<int> counts = CountSelected(graph, kWanted);
    for (std::size_t image = 0; image < counts.size(); ++image)
      EXPECT_GE(counts[image], std::min(available[image], 3 * kWanted / 4)) << seed;
    std::ranges::sort(counts);
    EXPECT_NEAR(counts[counts.size() / 2], kWanted, 0.2 * kWanted) << seed;
    EXPECT_LT(counts.back(), 1.5 * kWanted) << seed;
  }
}

TEST(TiePoints, DoNotDependOnThreads) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const MatchGraph graph = RandomMatchGraph({}, seed);
    EXPECT_TRUE(std::ranges::equal(Select(graph, 200, 1), Select(graph, 200, 7), {},
                                   &MatchedPair::inliers, &MatchedPair::inliers));
  }
}

TEST(TiePoints, ReachEveryCellBeforeTheyCrowdOne) {
  // The best tracks all lie in the first cell, and each other cell has one of the worst.
  std::vector<FeatureSummary> features(2000, {.cell = 0, .scale = 20});
  for (int cell = 1; cell < kGridCellsPerImage; ++cell)
    features.push_back({.cell = static_cast<std::uint8_t>(cell), .scale = 200});
  Matches inliers(features.size());
  for (std::uint32_t i = 0; i < inliers.size(); ++i) inliers[i] = {i, i};
  const MatchGraph graph({features, features}, {{0, 1, inliers, inliers.size()}});
  const Matches selected = Select(graph, 400)[0].inliers;
  std::set<int> cells;
  for (const Match inlier : selected) cells.insert(features[inlier.first].cell);
  EXPECT_EQ(selected.size(), 400);
  EXPECT_EQ(cells.size(), kGridCellsPerImage);
}

TEST(TiePoints, LongConfirmedAndUnguidedTracksRankFirst) {
  // Track 0 is a chain of four images, 1 is a triangle of guided matches and one other, 2 is a
  // triangle, and 3 has all links between four images.
  const MatchGraph graph = MatchGraphOf(4, 4,
                                        {{0, 1, {{0, 0}, {1, 1}, {2, 2}, {3, 3}}, 4},
                                         {0, 2, {{2, 2}, {3, 3}, {1, 1}}, 2},
                                         {0, 3, {{3, 3}}, 1},
                                         {1, 2, {{0, 0}, {2, 2}, {3, 3}, {1, 1}}, 3},
                                         {1, 3, {{3, 3}}, 1},
                                         {2, 3, {{0, 0}, {3, 3}}, 2}});
  const std::vector<TrackId> ranked = RankTracks(graph, BuildTracks(graph, 1), 1);
  EXPECT_THAT(ranked, testing::ElementsAre(3, 2, testing::Le(1), testing::Le(1)));
}

TEST(TiePoints, FineKeypointsRankBeforeCoarseOnes) {
  const std::vector<FeatureSummary> features{{.scale = 90}, {.scale = 30}};
  const MatchGraph graph({features, features}, {{0, 1, {{0, 0}, {1, 1}}, 2}});
  EXPECT_THAT(RankTracks(graph, BuildTracks(graph, 1), 1), testing::ElementsAre(1, 0));
}

}  // namespace
}  // namespace tiepoint::test
