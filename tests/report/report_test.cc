// Tests the parts of the report that need no database. tests/tools/test_report.py tests the page.

#include <gmock/gmock.h>

#include "geometry/cameras/absolute_pose.h"
#include "geometry/cameras/camera_model.h"
#include "multiview/adjustment/bundle_adjustment.h"
#include "multiview/synthetic_scene.h"
#include "report/centre_uncertainty.h"
#include "report/conflicting_observations.h"
#include "report/firm_core.h"
#include "report/layout.h"
#include "report/model_view.h"
#include "report/size_budget.h"
#include "report/verdict.h"

namespace tiepoint::report {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

// Builds the contents of a report by hand. Each image starts with 1,000 sharp features and no
// pairs.
class Graph {
 public:
  explicit Graph(std::size_t images) {
    contents_.cameras[1].camera.focal_known = true;
    for (std::size_t i = 0; i < images; ++i) {
      ReportImage& image = contents_.images.emplace_back(
          ReportImage{static_cast<ImageId>(i), {std::to_string(i), 1, 1000, {}}});
      image.keypoints.resize(1000);
      image.finest_decile_keypoint_scale = 1;
    }
  }

  ReportImage& operator[](std::size_t image) { return contents_.images[image]; }

  void Pair(std::size_t a, std::size_t b, std::optional<int> inliers,
            PairKind kind = PairKind::kCalibrated, PairOutcome outcome = PairOutcome::kVerified) {
    PairRecord record;
    record.match_count = inliers;
    record.verified_inlier_count = inliers;
    record.published_inlier_count = inliers.value_or(0);
    record.outcome = outcome;
    contents_.pairs.push_back({a, b, record, kind});
  }

  // Joins `count` images, from the index `first` on, into a cycle.
  void Ring(std::size_t first, std::size_t count, int inliers = 200,
            PairKind kind = PairKind::kCalibrated) {
    for (std::size_t i = 0; i < count; ++i) Pair(first + i, first + (i + 1) % count, inliers, kind);
  }

  ReportPair& LastPair() { return contents_.pairs.back(); }
  CameraRecord& CameraWithId(CameraId id) { return contents_.cameras[id]; }

  // Makes a sound piece of `count` images, from the index `first` on, which their pairs so far fit.
  ReportPiece& Place(std::size_t first, std::size_t count, PairFit fit = {.parallax_degrees = 20}) {
    contents_.is_aligned = true;
    ReportPiece& piece = contents_.pieces.emplace_back(ReportPiece{.median_points_per_image = 500,
                                                                   .median_parallax_degrees = 20,
                                                                   .mean_error_px = 0.5,
                                                                   .mean_error_working_px = 0.5});
    for (std::size_t i = first; i < first + count; ++i) {
      piece.images.push_back(i);
      contents_.images[i].placement.emplace().piece = contents_.pieces.size() - 1;
      contents_.images[i].is_firmly_held = true;
    }
    for (ReportPair& pair : contents_.pairs) {
      if (std::ranges::count(piece.images, pair.first) *
              std::ranges::count(piece.images, pair.second) >
          0)
        pair.fit = fit;
    }
    return piece;
  }

  void LeaveUnplaced(std::size_t first, std::size_t count, UnplacedReason reason) {
    contents_.is_aligned = true;
    for (std::size_t i = first; i < first + count; ++i)
      contents_.images[i].unplaced_reason = reason;
  }

  // Returns the contents with the images' lists of pairs filled in. Call it only once.
  const ReportContents& Linked() {
    contents_.IndexPairsByImage();
    return contents_;
  }

 private:
  ReportContents contents_;
};

std::vector<std::string> CausesOf(const ReconstructionVerdict& verdict) {
  std::vector<std::string> causes;
  causes.reserve(verdict.weak_photos.size());
  for (const WeakPhoto& photo : verdict.weak_photos)
    causes.push_back(photo.name + " " + photo.cause);
  return causes;
}

// Returns the verdict on a sound model of a ring of ten images, after `change(graph, piece)`.
template <class Change>
ReconstructionVerdict JudgeChangedRing(const Change& change,
                                       PairFit fit = {.parallax_degrees = 20}) {
  Graph graph(10);
  graph.Ring(0, 10, 300);
  change(graph, graph.Place(0, 10, fit));
  return JudgeReconstruction(graph.Linked());
}

auto IsDoubtfulAs(const std::string& words) {
  return testing::AllOf(testing::Field(&ReconstructionVerdict::outlook, "doubtful"),
                        testing::Field(&ReconstructionVerdict::headline, HasSubstr(words)));
}

TEST(Verdict, IsGoodForASoundModel) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](Graph&, ReportPiece&) {});
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_EQ(verdict.headline, "This reconstructs in one piece, with all 10 photos.");
  EXPECT_EQ(verdict.colmap_starts, true);
  EXPECT_THAT(verdict.advice, testing::IsEmpty());
}

TEST(Verdict, CountsThePieces) {
  Graph graph(9);
  graph.Ring(0, 9);
  graph.Place(3, 6);
  graph.Place(0, 3);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(verdict, IsDoubtfulAs("but in 2 separate pieces, of 6 and 3 photos."));
  EXPECT_THAT(verdict.advice, Contains(HasSubstr("--pairs exhaustive")));
}

TEST(Verdict, DoubtsAModelWithLittleSupport) {
  EXPECT_THAT(JudgeChangedRing([](Graph&, ReportPiece& one) { one.median_points_per_image = 40; }),
              IsDoubtfulAs("only 40 points a photo"));
  EXPECT_THAT(JudgeChangedRing([](Graph&, ReportPiece& one) { one.median_parallax_degrees = 2; }),
              IsDoubtfulAs("2.0 degrees of parallax"));
  EXPECT_THAT(JudgeChangedRing([](Graph&, ReportPiece& one) { one.mean_error_working_px = 2; }),
              IsDoubtfulAs("mean error"));
  EXPECT_THAT(JudgeChangedRing([](Graph&, ReportPiece& one) { one.centre_uncertainty = 0.02; }),
              IsDoubtfulAs("positions uncertain"));
  const ReconstructionVerdict loose =
      JudgeChangedRing([](Graph& graph, ReportPiece&) { graph[4].is_firmly_held = false; });
  EXPECT_THAT(loose, IsDoubtfulAs("join 1 photo(s) to the rest"));
  EXPECT_THAT(CausesOf(loose), ElementsAre("4 thin overlap"));
}

TEST(Verdict, TrustsThreePhotosOnlyWithAKnownFocalLength) {
  for (const FocalSource source : {FocalSource::kMatches, FocalSource::kExif}) {
    Graph graph(3);
    graph.Ring(0, 3);
    graph.Place(0, 3);
    graph.CameraWithId(1).focal_source = source;
    EXPECT_EQ(JudgeReconstruction(graph.Linked()).outlook == "good", source == FocalSource::kExif);
  }
}

TEST(Verdict, AsksMorePhotosOfSeveralUnknownCameras) {
  for (const std::size_t count : {6, 7}) {
    Graph graph(count);
    graph.Ring(0, count);
    graph.Place(0, count);
    graph.CameraWithId(2).camera.focal_known = true;
    graph[0].record.camera = 2;
    EXPECT_EQ(JudgeReconstruction(graph.Linked()).outlook == "good", count == 7);
  }
}

TEST(Verdict, DoubtsAModelOfMostlyWeakPhotos) {
  const auto make_copies = [](Graph& graph, ReportPiece&) {
    for (std::size_t i = 0; i < 7; ++i) graph[i].record.origin.emplace().content_hash = 1;
  };
  EXPECT_THAT(JudgeChangedRing(make_copies), IsDoubtfulAs("most photos are weak"));
}

TEST(Verdict, DoubtsAModelThatLacksManyPhotos) {
  Graph graph(10);
  graph.Ring(0, 10);
  graph.Place(0, 7);
  graph.LeaveUnplaced(7, 3, UnplacedReason::kTooFewPoints);
  EXPECT_THAT(JudgeReconstruction(graph.Linked()), IsDoubtfulAs("7 of its 10 photos, but many"));
}

TEST(Verdict, ShowsUnresolvedConflictsFirst) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](Graph& graph, ReportPiece&) {
    graph.Pair(0, 5, 900, PairKind::kNone, PairOutcome::kLookAlike);
    graph.Pair(1, 6, 150, PairKind::kNone, PairOutcome::kContradictsTheViewGraph);
    graph.Pair(7, 2, 200);
    graph.LastPair().fit = {.misfit_px = 100};
    graph.Pair(3, 8, 50);
    graph.LastPair().record.is_disputed = true;
    graph.Pair(4, 9, 40);
    graph.LastPair().fit = {.conflicting_cells = 3};
  });
  EXPECT_THAT(verdict, IsDoubtfulAs("4 pairs are in conflict"));
  std::vector<std::string> listed;
  listed.reserve(verdict.conflicts.size());
  for (const ConflictingPair& pair : verdict.conflicts)
    listed.push_back(pair.first + " " + pair.second + " " + pair.cause);
  EXPECT_THAT(listed, ElementsAre("3 8 disputed", "4 9 mismatched", "2 7 contradicted",
                                  "1 6 contradicted", "0 5 look-alike"));
  EXPECT_THAT(verdict.advice.at(0), HasSubstr("--exclude-pairs"));
}

TEST(Verdict, StaysGoodWithRejectedLookAlikesAndWeakFalsePairs) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](Graph& graph, ReportPiece&) {
    graph.Pair(0, 5, 900, PairKind::kNone, PairOutcome::kLookAlike);
    graph.Pair(1, 6, 900, PairKind::kNone, PairOutcome::kExcluded);
    graph.Pair(2, 7, 60);
    graph.LastPair().fit = {.misfit_px = 100};
  });
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_EQ(verdict.conflicts.size(), 1);
  EXPECT_THAT(verdict.advice, ElementsAre(HasSubstr("--keep-pairs")));
}

TEST(Verdict, SaysWhyColmapWillNotStart) {
  const auto keep = [](Graph&, ReportPiece&) {};
  const ReconstructionVerdict walk =
      JudgeChangedRing(keep, {.parallax_degrees = 10, .forward_motion = 0.99});
  EXPECT_EQ(walk.outlook, "good");
  EXPECT_EQ(walk.colmap_starts, false);
  EXPECT_THAT(walk.advice, ElementsAre(HasSubstr("straight ahead")));
  EXPECT_THAT(JudgeChangedRing(keep, {.parallax_degrees = 3}).advice,
              ElementsAre(HasSubstr("no pair has enough parallax")));
}

TEST(Verdict, SaysThatAStillBackgroundWasIgnored) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](Graph& graph, ReportPiece&) {
    for (std::size_t i = 0; i < 10; ++i) graph[i].has_still_background = true;
  });
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr("still background in 10 photos")));
}

TEST(Verdict, APanoramaHasNoDepth) {
  Graph graph(4);
  graph.Ring(0, 4, 200, PairKind::kPanoramic);
  graph.LeaveUnplaced(0, 4, UnplacedReason::kNoParallax);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_EQ(verdict.outlook, "bad");
  EXPECT_THAT(verdict.headline, HasSubstr("did not move"));
}

TEST(Verdict, BlamesNoPhotoIfNoneMatch) {
  Graph graph(3);
  graph.Ring(0, 3, 0, PairKind::kNone);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_EQ(verdict.outlook, "bad");
  EXPECT_THAT(verdict.weak_photos, testing::IsEmpty());
}

TEST(Verdict, BlamesNoPhotoForPairsThatAreYetToBeMatched) {
  Graph graph(3);
  graph.Ring(0, 2);
  graph.Pair(1, 2, std::nullopt);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(CausesOf(verdict), testing::Not(Contains(HasSubstr("2"))));
  EXPECT_THAT(verdict.advice, Contains(HasSubstr("tiepoint match")));
  EXPECT_THAT(verdict.headline, HasSubstr("too early"));
}

TEST(Verdict, TellsTheCausesApart) {
  Graph graph(26);
  graph.Ring(0, 20);
  graph[0].keypoints.resize(200);  // This is a plain scene, which is no fault.
  graph[1].keypoints.resize(200);
  graph[1].finest_decile_keypoint_scale = 3;
  graph[2].finest_decile_keypoint_scale =
      3;  // This one is coarse only because --max-features cut it short.
  graph[20].keypoints.clear();
  graph.Pair(0, 21, 0, PairKind::kNone, PairOutcome::kTooFewMatches);
  graph.Pair(0, 22, 0, PairKind::kNone, PairOutcome::kOverlay);
  graph.Pair(0, 23, 0, PairKind::kNone, PairOutcome::kContradictsTheViewGraph);
  graph.Pair(0, 24, 20);
  graph.Place(0, 20);
  graph.LeaveUnplaced(24, 1, UnplacedReason::kTooFewPoints);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(verdict.headline, HasSubstr("in one piece, with 20 of its 26 photos"));
  EXPECT_THAT(CausesOf(verdict), ElementsAre("1 blurred", "20 blank", "21 unrelated", "22 overlay",
                                             "23 look-alike", "24 thin overlap", "25 not paired"));
}

void AddPoints(int count, const std::vector<std::uint32_t>& images, ModelPoints& points) {
  for (int i = 0; i < count; ++i) {
    points.positions.push_back({1.0 * i, 5, 0.1 * i * i});
    points.colours.push_back({255, 128, 0});
    for (const std::uint32_t image : images) points.observations.push_back({image, 0});
    points.starts.push_back(points.observations.size());
  }
}

TEST(FirmCore, EndsAtAJointThatFewPointsOfThreeImagesCross) {
  for (const int crossing : {14, 15}) {
    ModelPoints points;
    AddPoints(100, {0, 1}, points);
    AddPoints(100, {1, 2}, points);
    AddPoints(100, {2, 3, 4}, points);
    AddPoints(15, {1, 2, 3}, points);
    AddPoints(crossing, {0, 1, 2}, points);
    const std::vector<ImageIndexPair> pairs{{0, 1}, {3, 4}, {1, 2}, {2, 3}};
    const std::vector<std::size_t> core =
        FindFirmCore(points, IndexPointsByImage(points, 5), pairs);
    EXPECT_EQ(core.size(), crossing == 15 ? 5 : 4);
    EXPECT_EQ(std::ranges::count(core, 0), crossing == 15 ? 1 : 0);
  }
}

TEST(FirmCore, LacksAnImageThatNoFirmPairConnects) {
  ModelPoints points;
  AddPoints(100, {0, 1, 2, 3}, points);
  const std::vector<ImageIndexPair> pairs{{0, 1}, {1, 3}};
  EXPECT_THAT(FindFirmCore(points, IndexPointsByImage(points, 4), pairs), ElementsAre(0, 1, 3));
}

// Two images, `baseline` apart, share the left half of a wall 10 away. The right half has points of
// the first image alone, and with `has_two_right_halves` others of the second.
int ConflictingCellsOfWall(double baseline, bool has_two_right_halves) {
  ModelPoints points;
  std::array<std::vector<std::uint32_t>, 2> shown;
  for (int x = -40; x < 40; ++x) {
    for (int y = -20; y < 20; ++y) {
      const int owner = has_two_right_halves ? y & 1 : 0;
      shown[owner].push_back(points.size());
      if (x < 0) shown[1 - owner].push_back(points.size());
      points.positions.push_back({0.1 * x, 0.1 * y, 10});
    }
  }
  const Camera camera = IdealCamera(CameraModel::kSimpleRadial, 1000, 750, 500);
  const Placement first{0, {Eigen::Matrix3d::Identity(), {-baseline / 2, 0, 0}}, camera};
  const Placement second{0, {Eigen::Matrix3d::Identity(), {baseline / 2, 0, 0}}, camera};
  return CountConflictingCells(points, {first, shown[0]}, {second, shown[1]});
}

TEST(ConflictingObservations, NeedPointsOfBothImagesFromLikeDirections) {
  EXPECT_GE(ConflictingCellsOfWall(1, /*has_two_right_halves=*/true), 6);
  EXPECT_EQ(ConflictingCellsOfWall(1, /*has_two_right_halves=*/false), 0);
  EXPECT_EQ(ConflictingCellsOfWall(6, /*has_two_right_halves=*/true), 0);
}

// Returns the error of a noisy bundle's adjusted centres, divided by their predicted uncertainty.
double CentreErrorOverUncertainty(std::uint32_t seed) {
  const Camera camera = IdealCamera(CameraModel::kSimpleRadial, 1000, 750, 900);
  const Bundle truth = test::OrbitBundle(camera, 5, 60, 1, seed);
  Bundle bundle = truth;
  bundle.cameras[0].free_intrinsics = {{0, 900, 450}, {3, 0, 0.5}};
  AdjustBundle(bundle, {.loss_scale = 100, .max_iterations = 50, .function_tolerance = 1e-8});
  Graph graph(5);
  ReportPiece& piece = graph.Place(0, 5);
  ModelPiece adjusted;
  for (std::uint32_t i = 0; i < 5; ++i) {
    graph[i].placement = Placement{0, bundle.images[i].pose, bundle.cameras[0].camera};
    adjusted.images.push_back({i, ToAbsolutePose(bundle.images[i].pose)});
  }
  for (const Eigen::Vector3d& point : bundle.points.positions)
    piece.points.positions.push_back({point.x(), point.y(), point.z()});
  piece.points.starts = bundle.points.tracks.starts;
  for (const Measurement& measurement : bundle.points.tracks.measurements)
    piece.points.observations.push_back({measurement.image, measurement.feature});
  return test::RelativeCentreError(adjusted, truth) /
         LargestCentreUncertainty(piece, graph.Linked()).value_or(0);
}

TEST(CentreUncertainty, PredictsTheErrorsOfBundleAdjustment) {
  constexpr int kTrials = 50;
  double mean_ratio = 0;
  for (int seed = 0; seed < kTrials; ++seed)
    mean_ratio += CentreErrorOverUncertainty(seed) / kTrials;
  // The largest of five errors is a little larger than the largest standard deviation.
  EXPECT_THAT(mean_ratio, testing::AllOf(testing::Gt(0.9), testing::Lt(1.4)));
}

TEST(PieceView, TellsNothingOfTheUsersFrame) {
  const auto view_in = [](const Eigen::Matrix3d& turn, double scale, const Eigen::Vector3d& shift) {
    Graph graph(3);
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
    Graph graph(count + 3);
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
  Graph graph(4);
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
  Graph graph(40);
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
  Graph graph(40);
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
