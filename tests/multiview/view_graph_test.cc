#include "multiview/view_graph.h"

#include <gmock/gmock.h>

#include "multiview/contradictions.h"
#include "multiview/expected_rotation.h"
#include "multiview/rotation_averaging.h"
#include "multiview/rotation_check.h"
#include "support/two_views.h"

namespace tiepoint::test {
namespace {

using Eigen::Quaterniond;
using testing::IsEmpty;

// Builds a view graph over images whose true rotations are random.
class Graph {
 public:
  explicit Graph(std::size_t images) {
    for (std::size_t i = 0; i < images; ++i)
      rotations_.emplace_back(dice_.Rotation(dice_.Between(0, 3)));
  }

  // Adds an edge whose rotation is off by `error_radians`, and returns its index.
  std::size_t Add(std::size_t a, std::size_t b, int inliers, double error_radians = 0.005) {
    edges_.push_back(
        {a, b,
         Quaterniond(dice_.Rotation(error_radians)) * rotations_[b] * rotations_[a].conjugate(),
         inliers});
    return edges_.size() - 1;
  }

  // Adds false edges to image `b` that agree with one another.
  std::vector<std::size_t> AddLookAlike(std::initializer_list<std::size_t> images, std::size_t b,
                                        int inliers) {
    const Quaterniond truth = rotations_[b];
    rotations_[b] = Quaterniond(dice_.Rotation(1.5)) * truth;
    std::vector<std::size_t> added;
    for (const std::size_t a : images) added.push_back(Add(a, b, inliers));
    rotations_[b] = truth;
    return added;
  }

  // Each image from `begin` to `end` is joined to the next three.
  void AddStrip(std::size_t begin, std::size_t end, double error_radians = 0.005) {
    for (std::size_t a = begin; a < end; ++a) {
      for (std::size_t b = a + 1; b < std::min(a + 4, end); ++b)
        Add(a, b, 900 / (b - a), error_radians);
    }
  }

  std::vector<std::size_t> Contradicted() const {
    const ViewGraph graph{rotations_.size(), edges_};
    std::vector<std::size_t> edges;
    for (const RotationContradiction& found :
         FindRotationContradictions(graph, AverageRotations(graph)))
      edges.push_back(found.edge_index);
    return edges;
  }

  std::vector<std::size_t> ContradictedIfTheseAreNarrow(
      const std::vector<std::size_t>& narrow) const {
    const auto is_narrow = [&](std::size_t edge) { return std::ranges::count(narrow, edge) > 0; };
    const RotationCheck check =
        CheckRotations({rotations_.size(), edges_}, is_narrow, /*threads=*/2);
    std::vector<std::size_t> edges(check.contradictions.size());
    std::ranges::transform(check.contradictions, edges.begin(), &RotationContradiction::edge_index);
    return edges;
  }

  // Returns the largest error of an averaged rotation, relative to the first image's.
  double WorstErrorRadians() const {
    const std::vector<Quaterniond> found =
        AverageRotations({rotations_.size(), edges_}).camera_from_world;
    double worst = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const Quaterniond truth = rotations_[i] * rotations_[0].conjugate();
      worst = std::max(worst, truth.angularDistance(found[i] * found[0].conjugate()));
    }
    return worst;
  }

 private:
  Dice dice_{1};
  std::vector<Quaterniond> rotations_;
  std::vector<ViewEdge> edges_;
};

TEST(ViewGraph, AveragingFindsTheRotationsDespiteAStrongFalseEdge) {
  Graph graph(30);
  graph.AddStrip(0, 30);
  graph.Add(2, 20, 1200, 1.5);
  EXPECT_LT(graph.WorstErrorRadians(), 0.03);
}

TEST(ViewGraph, FindsFalseEdgesEvenIfTheyAreTheStrongest) {
  Graph graph(30);
  graph.AddStrip(0, 30);
  const std::vector<std::size_t> wrong{graph.Add(2, 20, 1200, 1.5), graph.Add(25, 5, 40, 0.4),
                                       graph.Add(10, 14, 1200, 1)};
  EXPECT_EQ(graph.Contradicted(), wrong);
}

TEST(ViewGraph, DoesNotTrustAStrongEdgeThatHasNoTriangles) {
  for (const int inliers : {899, 901, 1200, 20'000}) {
    Graph graph(30);
    graph.AddStrip(0, 30);
    const std::vector<std::size_t> wrong{graph.Add(2, 20, inliers, 1.5)};
    EXPECT_EQ(graph.Contradicted(), wrong) << inliers;
  }
}

TEST(ViewGraph, OneTriangleEarnsFalseEdgesLittleTrust) {
  Graph graph(30);
  graph.AddStrip(0, 30);
  const std::vector<std::size_t> wrong = graph.AddLookAlike({2, 3}, 20, 1200);
  EXPECT_EQ(graph.Contradicted(), wrong);
}

TEST(ViewGraph, TheEdgesAcrossACutOutvoteAFalseTreeEdge) {
  Graph graph(30);
  graph.AddStrip(0, 30);
  // The middle one closes two strong triangles, which is more than any true edge has.
  const std::vector<std::size_t> wrong = graph.AddLookAlike({7, 8, 9}, 20, 1200);
  EXPECT_EQ(graph.Contradicted(), wrong);
}

TEST(ViewGraph, HasNothingAgainstABridgeOrAChain) {
  Graph graph(60);
  graph.AddStrip(0, 10);
  graph.AddStrip(10, 20);
  graph.Add(3, 17, 15, 2);
  for (std::size_t i = 20; i < 58; ++i) graph.Add(i, i + 1, 100, 0.3);
  EXPECT_THAT(graph.Contradicted(), IsEmpty());
  EXPECT_THAT(Graph(0).Contradicted(), IsEmpty());
}

TEST(ViewGraph, ALongLoopMayCloseDespiteItsDrift) {
  Graph graph(2000);
  graph.AddStrip(0, 2000, 0.008);
  graph.Add(0, 1999, 50);
  EXPECT_THAT(graph.Contradicted(), IsEmpty());
}

TEST(ViewGraph, NarrowPairsDoNotOutvoteAWideOne) {
  Graph graph(9);
  graph.AddStrip(0, 8);
  const std::size_t wide = graph.Add(7, 8, 150);
  const std::vector<std::size_t> narrow = graph.AddLookAlike({0, 1, 2, 3, 4, 5}, 8, 50);
  EXPECT_THAT(graph.ContradictedIfTheseAreNarrow({}), testing::ElementsAre(wide));
  EXPECT_EQ(graph.ContradictedIfTheseAreNarrow(narrow), narrow);
}

TEST(ViewGraph, NarrowPairsStillJoinWhatNoWidePairDoes) {
  Graph graph(9);
  graph.AddStrip(0, 8);
  const std::size_t wrong = graph.Add(0, 7, 100, 1.0);
  const std::vector narrow{graph.Add(5, 8, 50), graph.Add(6, 8, 50), graph.Add(7, 8, 50),
                           graph.Add(1, 6, 20)};
  EXPECT_THAT(graph.ContradictedIfTheseAreNarrow(narrow), testing::ElementsAre(wrong));
}

TEST(ViewGraph, APairIsNarrowIfNearlyAllItsInliersAreCloseTogetherInBothImages) {
  const TwoViews views({.inliers = 3000, .outliers = 0, .baseline = 0.2}, /*seed=*/0);
  Matches close;
  for (const Match match : views.matches) {
    const Keypoint& keypoint = views.first[match.first];
    if (std::hypot(keypoint.x - 500, keypoint.y - 400) < 150) close.push_back(match);
  }
  close.insert(close.begin(), views.matches.front());
  EXPECT_TRUE(IsNarrowPair(views.First(), views.Second(), close));
  EXPECT_FALSE(IsNarrowPair(views.First(), views.Second(), views.matches));
}

TEST(ViewGraph, InliersAreSoundIfTheyFitTheExpectedRotation) {
  for (int seed = 0; seed < 10; ++seed) {
    const TwoViews views({.outliers = 0, .on_plane = seed % 2 == 0 ? 1.0 : 0.0}, seed);
    const auto fits = [&](double error_radians) {
      const Quaterniond expected(Dice(seed + 50).Rotation(error_radians) * views.truth.rotation);
      return FitsExpectedRotation(views.First(), views.Second(), views.matches, expected, 0.09, {});
    };
    EXPECT_TRUE(fits(0.02));
    EXPECT_FALSE(fits(0.8));
  }
}

}  // namespace
}  // namespace tiepoint::test
