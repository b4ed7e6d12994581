#include "multiview/tracks.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "multiview/random_match_graph.h"

namespace tiepoint::test {
namespace {

using TrackSet = std::set<std::vector<Observation>>;

TrackSet AsSet(const Tracks& tracks) {
  TrackSet all;
  for (TrackId track = 0; track < tracks.size(); ++track)
    all.emplace(tracks[track].begin(), tracks[track].end());
  return all;
}

Observation KeypointOf(const MatchGraph& graph, std::uint32_t image, std::uint32_t index) {
  while (graph.FeaturesOf(image)[index].repeats_position) --index;
  return {image, index};
}

// Does literally what BuildTracks() promises, on one thread.
TrackSet PlainTracks(const MatchGraph& graph) {
  const std::vector<MatchedPair>& pairs = graph.pairs();
  EXPECT_TRUE(std::ranges::is_sorted(pairs, std::greater(), &MatchedPair::unguided_count));
  std::map<Observation, std::set<Observation>> track_of;
  const auto join = [&](Observation a, Observation b) {
    std::set<Observation> joined{a, b};
    for (const Observation end : {a, b}) joined.insert(track_of[end].begin(), track_of[end].end());
    if (std::ranges::adjacent_find(joined, {}, &Observation::image) != joined.end()) return;
    for (const Observation member : joined) track_of[member] = joined;
  };
  for (const bool guided : {false, true}) {
    for (const MatchedPair& pair : pairs) {
      for (std::size_t i = 0; i < pair.inliers.size(); ++i) {
        if ((i >= pair.unguided_count) != guided) continue;
        join(KeypointOf(graph, pair.first, pair.inliers[i].first),
             KeypointOf(graph, pair.second, pair.inliers[i].second));
      }
    }
  }
  TrackSet all;
  for (const auto& [keypoint, track] : track_of) {
    if (!track.empty()) all.emplace(track.begin(), track.end());
  }
  return all;
}

TEST(Tracks, EqualThoseOfPlainKruskalWithAnyThreads) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const MatchGraph graph = RandomMatchGraph({.images = 8, .false_share = 0.1 * (seed % 4)}, seed);
    const Tracks tracks = BuildTracks(graph, 1);
    EXPECT_EQ(AsSet(tracks), PlainTracks(graph)) << seed;
    EXPECT_EQ(BuildTracks(graph, 5), tracks) << seed;
  }
}

TEST(Tracks, EachFeatureKnowsTheTrackOfItsKeypoint) {
  const MatchGraph graph = RandomMatchGraph({}, 0);
  const Tracks tracks = BuildTracks(graph, 2);
  std::map<Observation, TrackId> track_of;
  for (TrackId track = 0; track < tracks.size(); ++track) {
    for (const Observation observation : tracks[track]) track_of[observation] = track;
  }
  for (std::uint32_t image = 0; image < graph.image_count(); ++image) {
    for (std::uint32_t index = 0; index < graph.FeaturesOf(image).size(); ++index) {
      const auto found = track_of.find(KeypointOf(graph, image, index));
      ASSERT_EQ(tracks.track_of_feature[graph.IdOf(image, index)],
                found != track_of.end() ? found->second : kNoTrack);
    }
  }
}

TEST(Tracks, AClashIsCutAtItsWeakestLink) {
  // The link from image 0 to image 2 closes the chain on another feature of image 0.
  const auto tracks_with = [](std::size_t unguided_from_0_to_1) {
    const MatchGraph graph = MatchGraphOf(3, 4,
                                          {{0, 1, {{2, 2}, {3, 3}, {0, 0}}, unguided_from_0_to_1},
                                           {1, 2, {{0, 0}, {1, 1}}, 2},
                                           {0, 2, {{1, 0}}, 1}});
    return AsSet(BuildTracks(graph, 1));
  };
  using Track = std::vector<Observation>;
  EXPECT_THAT(tracks_with(3), testing::Contains(Track{{0, 0}, {1, 0}, {2, 0}}));
  // A guided match is weaker than any other, even in the strongest pair.
  EXPECT_THAT(tracks_with(2), testing::Contains(Track{{0, 1}, {1, 0}, {2, 0}}));
}

TEST(Tracks, TwoOrientationsOfAKeypointAreOnePoint) {
  const std::vector<Keypoint> keypoints{{5, 5, 2, 0}, {5, 5, 2, 1}, {5, 6, 2, 1}};
  const std::vector<FeatureSummary> features =
      SummarizeKeypoints(keypoints, {.width = 16, .height = 16, .params = {}}, 1);
  const MatchGraph graph({features, features, features},
                         {{0, 1, {{2, 0}}, 1}, {1, 2, {{1, 1}}, 1}});
  EXPECT_EQ(AsSet(BuildTracks(graph, 1)), TrackSet({{{0, 2}, {1, 0}, {2, 0}}}));
}

TEST(Tracks, AGraphWithoutInliersHasNone) {
  EXPECT_EQ(BuildTracks(MatchGraphOf(0, 0, {}), 2).size(), 0);
  EXPECT_EQ(BuildTracks(MatchGraphOf(3, 5, {{0, 1}}), 2).size(), 0);
}

TEST(Tracks, KeypointsOutsideTheImageFallIntoItsOutermostCells) {
  const std::vector<Keypoint> keypoints{
      {-9, 1e30f, 1e30f, 0}, {std::nanf(""), 0, std::nanf(""), 0}, {160, 15, 6, 0}};
  std::vector<std::tuple<int, int, bool>> features;
  for (const FeatureSummary one :
       SummarizeKeypoints(keypoints, {.width = 160, .height = 160, .params = {}}, 2))
    features.emplace_back(one.cell, one.scale, one.repeats_position);
  using testing::FieldsAre;
  EXPECT_THAT(features, testing::ElementsAre(FieldsAre(240, 255, false), FieldsAre(0, 0, false),
                                             FieldsAre(31, 48, false)));
}

}  // namespace
}  // namespace tiepoint::test
