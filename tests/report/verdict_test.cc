// Tests the verdict on contents that are made by hand, with no database.

#include "report/verdict.h"

#include <gmock/gmock.h>

#include "report/contents_builder.h"

namespace tiepoint::report {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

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
  ContentsBuilder graph(10);
  graph.Ring(0, 10, 300);
  change(graph, graph.Place(0, 10, fit));
  return JudgeReconstruction(graph.Linked());
}

auto IsDoubtfulAs(const std::string& words) {
  return testing::AllOf(testing::Field(&ReconstructionVerdict::outlook, "doubtful"),
                        testing::Field(&ReconstructionVerdict::headline, HasSubstr(words)));
}

TEST(Verdict, IsGoodForASoundModel) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](ContentsBuilder&, ReportPiece&) {});
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_EQ(verdict.headline, "This reconstructs in one piece, with all 10 photos.");
  EXPECT_EQ(verdict.colmap_starts, true);
  EXPECT_THAT(verdict.advice, testing::IsEmpty());
}

TEST(Verdict, CountsThePieces) {
  ContentsBuilder graph(9);
  graph.Ring(0, 9);
  graph.Place(3, 6);
  graph.Place(0, 3);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(verdict, IsDoubtfulAs("but in 2 separate pieces, of 6 and 3 photos."));
  EXPECT_THAT(verdict.advice, Contains(HasSubstr("--pairs exhaustive")));
}

TEST(Verdict, DoubtsAModelWithLittleSupport) {
  EXPECT_THAT(JudgeChangedRing(
                  [](ContentsBuilder&, ReportPiece& one) { one.median_points_per_image = 40; }),
              IsDoubtfulAs("only 40 points per photo"));
  EXPECT_THAT(
      JudgeChangedRing([](ContentsBuilder&, ReportPiece& one) { one.median_parallax_degrees = 2; }),
      IsDoubtfulAs("2.0 degrees of parallax"));
  EXPECT_THAT(
      JudgeChangedRing([](ContentsBuilder&, ReportPiece& one) { one.mean_error_working_px = 2; }),
      IsDoubtfulAs("mean reprojection error"));
  EXPECT_THAT(
      JudgeChangedRing([](ContentsBuilder&, ReportPiece& one) { one.centre_uncertainty = 0.02; }),
      IsDoubtfulAs("positions are uncertain"));
  const ReconstructionVerdict loose = JudgeChangedRing(
      [](ContentsBuilder& graph, ReportPiece&) { graph[4].is_firmly_held = false; });
  EXPECT_THAT(loose, IsDoubtfulAs("join 1 photo to the rest"));
  EXPECT_THAT(CausesOf(loose), ElementsAre("4 thin overlap"));
}

TEST(Verdict, TrustsThreePhotosOnlyWithAKnownFocalLength) {
  for (const FocalSource source : {FocalSource::kMatches, FocalSource::kExif}) {
    ContentsBuilder graph(3);
    graph.Ring(0, 3);
    graph.Place(0, 3);
    graph.CameraWithId(1).focal_source = source;
    EXPECT_EQ(JudgeReconstruction(graph.Linked()).outlook == "good", source == FocalSource::kExif);
  }
}

TEST(Verdict, AsksMorePhotosOfSeveralUnknownCameras) {
  for (const std::size_t count : {6, 7}) {
    ContentsBuilder graph(count);
    graph.Ring(0, count);
    graph.Place(0, count);
    graph.CameraWithId(2).camera.focal_known = true;
    graph[0].record.camera = 2;
    EXPECT_EQ(JudgeReconstruction(graph.Linked()).outlook == "good", count == 7);
  }
}

TEST(Verdict, DoubtsAModelOfMostlyWeakPhotos) {
  const auto make_copies = [](ContentsBuilder& graph, ReportPiece&) {
    for (std::size_t i = 0; i < 7; ++i) graph[i].record.origin.emplace().content_hash = 1;
  };
  EXPECT_THAT(JudgeChangedRing(make_copies), IsDoubtfulAs("most photos are weak"));
}

TEST(Verdict, DoubtsAModelThatLacksManyPhotos) {
  ContentsBuilder graph(10);
  graph.Ring(0, 10);
  graph.Place(0, 7);
  graph.LeaveUnplaced(7, 3, UnplacedReason::kTooFewPoints);
  EXPECT_THAT(JudgeReconstruction(graph.Linked()), IsDoubtfulAs("7 of its 10 photos, but many"));
}

TEST(Verdict, ShowsUnresolvedConflictsFirst) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](ContentsBuilder& graph, ReportPiece&) {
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
  const ReconstructionVerdict verdict = JudgeChangedRing([](ContentsBuilder& graph, ReportPiece&) {
    graph.Pair(0, 5, 900, PairKind::kNone, PairOutcome::kLookAlike);
    graph.Pair(1, 6, 900, PairKind::kNone, PairOutcome::kExcluded);
    graph.Pair(2, 7, 60);
    graph.LastPair().fit = {.misfit_px = 100};
  });
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_EQ(verdict.conflicts.size(), 1);
  EXPECT_THAT(verdict.advice, ElementsAre(HasSubstr("--keep-pairs")));
}

TEST(Verdict, AdvisesOnlyToFlipAMirroredPhoto) {
  ContentsBuilder graph(11);
  graph.Ring(0, 10, 300);
  graph.Place(0, 10);
  graph.Pair(0, 10, 200, PairKind::kNone, PairOutcome::kLookAlike);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(CausesOf(verdict), ElementsAre("10 mirrored"));
  EXPECT_THAT(verdict.advice, ElementsAre(HasSubstr("Flip")));
}

TEST(Verdict, SaysWhyColmapWillNotStart) {
  const auto keep = [](ContentsBuilder&, ReportPiece&) {};
  const ReconstructionVerdict walk =
      JudgeChangedRing(keep, {.parallax_degrees = 10, .forward_motion = 0.99});
  EXPECT_EQ(walk.outlook, "good");
  EXPECT_EQ(walk.colmap_starts, false);
  EXPECT_THAT(walk.advice, ElementsAre(HasSubstr("straight ahead")));
  EXPECT_THAT(JudgeChangedRing(keep, {.parallax_degrees = 3}).advice,
              ElementsAre(HasSubstr("no pair has enough parallax")));
}

TEST(Verdict, SaysThatAStillBackgroundWasIgnored) {
  const ReconstructionVerdict verdict = JudgeChangedRing([](ContentsBuilder& graph, ReportPiece&) {
    for (std::size_t i = 0; i < 10; ++i) graph[i].has_still_background = true;
  });
  EXPECT_EQ(verdict.outlook, "good");
  EXPECT_THAT(verdict.notes, ElementsAre(HasSubstr("still background in 10 photos")));
}

TEST(Verdict, APanoramaHasNoDepth) {
  ContentsBuilder graph(4);
  graph.Ring(0, 4, 200, PairKind::kPanoramic);
  graph.LeaveUnplaced(0, 4, UnplacedReason::kNoParallax);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_EQ(verdict.outlook, "bad");
  EXPECT_THAT(verdict.headline, HasSubstr("did not move"));
}

TEST(Verdict, BlamesNoPhotoIfNoneMatch) {
  ContentsBuilder graph(3);
  graph.Ring(0, 3, 0, PairKind::kNone);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_EQ(verdict.outlook, "bad");
  EXPECT_THAT(verdict.weak_photos, testing::IsEmpty());
}

TEST(Verdict, BlamesNoPhotoForPairsThatAreYetToBeMatched) {
  ContentsBuilder graph(3);
  graph.Ring(0, 2);
  graph.Pair(1, 2, std::nullopt);
  const ReconstructionVerdict verdict = JudgeReconstruction(graph.Linked());
  EXPECT_THAT(CausesOf(verdict), testing::Not(Contains(HasSubstr("2"))));
  EXPECT_THAT(verdict.advice, Contains(HasSubstr("tiepoint match")));
  EXPECT_THAT(verdict.headline, HasSubstr("too early"));
}

// Judges a ring of photos and one that matches none, which all have these features.
ReconstructionVerdict JudgeRingAndUnmatchedPhoto(FeatureType type, std::size_t features) {
  ContentsBuilder graph(6);
  for (std::size_t i = 0; i < 6; ++i) {
    graph[i].keypoints.resize(features);
    graph[i].record.feature_type = type;
  }
  graph.Ring(0, 5);
  graph.Pair(0, 5, 0, PairKind::kNone, PairOutcome::kTooFewMatches);
  graph.Place(0, 5);
  return JudgeReconstruction(graph.Linked());
}

TEST(Verdict, CallsNoFeaturePoorPhotoUnrelated) {
  const ReconstructionVerdict verdict = JudgeRingAndUnmatchedPhoto(FeatureType::kSift, 200);
  EXPECT_THAT(CausesOf(verdict), ElementsAre("5 few features"));
  EXPECT_THAT(verdict.advice, testing::Not(Contains(HasSubstr("Remove"))));
}

TEST(Verdict, SuggestsLearnedFeaturesUnlessTheyAreInUse) {
  const auto suggests_them = Contains(HasSubstr("tiepoint.learned"));
  EXPECT_THAT(JudgeRingAndUnmatchedPhoto(FeatureType::kSift, 2000).advice, suggests_them);
  EXPECT_THAT(JudgeRingAndUnmatchedPhoto(FeatureType::kLearned, 2000).advice,
              testing::Not(suggests_them));
}

TEST(Verdict, TellsTheCausesApart) {
  ContentsBuilder graph(26);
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

}  // namespace
}  // namespace tiepoint::report
