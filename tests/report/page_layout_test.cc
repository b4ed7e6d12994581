// Tests what the page shows, and where. tests/tools/test_report.py tests it in a browser.

#include <gmock/gmock.h>

#include "report/contents_builder.h"
#include "report/layout.h"
#include "report/model_view.h"
#include "report/size_budget.h"

namespace tiepoint::report {
namespace {

TEST(PieceView, TellsNothingOfTheUsersFrame) {
  const auto view_in = [](const Eigen::Matrix3d& turn, double scale, const Eigen::Vector3d& shift) {
    ContentsBuilder graph(3);
    ReportPiece& piece = graph.Place(0, 3);
    piece.frame_source = FrameSource::kKnownPositions;
    AddPoints(50, {0, 1}, piece.points);
    for (auto& position : piece.points.positions) {
      Eigen::Map<Eigen::Vector3d> point(position.data());
      point = scale * turn * point + shift;
    }
    for (int i = 0; i < 3; ++i) {
      const Eigen::AngleAxisd rotation(0.3 * i, Eigen::Vector3d(1, 2, 3).normalized());
      graph[i].placement = Placement{
          0,
          {rotation * turn.transpose(), scale * turn * Eigen::Vector3d(i, 0, i * i) + shift},
          {}};
    }
    return MakePieceViews(graph.Linked(), 20).at(0);
  };
  const PieceView plain = view_in(Eigen::Matrix3d::Identity(), 1, Eigen::Vector3d::Zero());
  const PieceView on_earth = view_in(
      Eigen::AngleAxisd(1, Eigen::Vector3d(3, 1, 2).normalized()).matrix(), 7, {4e6, 1e6, 5e6});
  EXPECT_EQ(plain.colours, std::vector(20, 0xf80));
  EXPECT_EQ(plain.poses, on_earth.poses);
  EXPECT_EQ(plain.positions, on_earth.positions);
}

TEST(ViewGraphLayout, ARingIsRoundAndOtherGroupsLieApart) {
  for (const std::size_t count : {3, 12, 200}) {
    ContentsBuilder graph(count + 3);
    graph.Ring(0, count);
    graph.Pair(count, count + 1, 50);
    const std::vector<Eigen::Vector2d> positions = LayOutViewGraph(graph.Linked()).positions;
    Eigen::Vector2d middle = Eigen::Vector2d::Zero();
    for (std::size_t i = 0; i < count; ++i) middle += positions[i] / count;
    const double radius = (positions[0] - middle).norm();
    for (std::size_t i = 0; i < count; ++i)
      EXPECT_NEAR((positions[i] - middle).norm(), radius, 0.15 * radius) << count;
    for (std::size_t i = count; i < count + 3; ++i)
      EXPECT_GT((positions[i] - middle).norm(), radius);
  }
}

TEST(ViewGraphLayout, GpsHasNorthUpAndHoldsTheOthersAmongIt) {
  ContentsBuilder graph(4);
  graph[0].gps = {60, 10, 500};
  graph[1].gps = {60.001, 10.001, {}};
  graph.Pair(0, 2, 100);
  graph.Pair(1, 2, 100);
  const ViewGraphLayout layout = LayOutViewGraph(graph.Linked());
  ASSERT_TRUE(layout.in_metres);
  const std::vector<Eigen::Vector2d>& positions = layout.positions;
  EXPECT_LT((positions[1] - positions[0] - Eigen::Vector2d(55.8, -111.4)).norm(), 1);
  EXPECT_LT((positions[2] - (positions[0] + positions[1]) / 2).norm(), 1e-6);
  EXPECT_GT(positions[3].y(), positions[0].y());
}

TEST(ReportSizeBudget, EveryImageKeepsItsBestPairs) {
  ContentsBuilder graph(40);
  graph.Ring(0, 40, 500);
  for (std::size_t i = 0; i < 38; ++i) graph.Pair(i, i + 2, 100);
  ReportSizeBudget budget(40);
  budget.max_listed_pairs = 50;
  budget.max_drawn_matches = 1000;
  const std::vector<PairShownInReport> shown = ChoosePairsToShow(graph.Linked(), {}, budget);
  ASSERT_EQ(shown.size(), 50);
  std::size_t matches = 0;
  for (const PairShownInReport one : shown) matches += one.matches_to_draw;
  EXPECT_LE(matches, 1000);
  for (std::size_t i = 0; i < 40; ++i)
    EXPECT_TRUE(shown[i].pair->inliers() == 500 && shown[i].matches_to_draw > 0);
}

TEST(ReportSizeBudget, AConflictIsShownHoweverWeak) {
  ContentsBuilder graph(40);
  graph.Ring(0, 40, 500);
  graph.Pair(0, 20, 16);
  ReportSizeBudget budget(40);
  budget.max_listed_pairs = 10;
  std::vector<ConflictingPair> conflicts(1);
  conflicts[0].pair = 40;
  EXPECT_EQ(ChoosePairsToShow(graph.Linked(), conflicts, budget).back().pair->inliers(), 16);
}

}  // namespace
}  // namespace tiepoint::report
