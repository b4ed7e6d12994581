// Each stage by itself, with its inputs made by hand and with no job or request.

#include <gmock/gmock.h>

#include "database/published_geometry.h"
#include "database/schema.h"
#include "geometry/cameras/camera_model.h"
#include "pipeline/images/camera_stage.h"
#include "pipeline/images/compare_stage.h"
#include "pipeline/images/extract_stage.h"
#include "pipeline/pairs/calibration_stage.h"
#include "pipeline/pairs/geometry_results.h"
#include "pipeline/pairs/guided_stage.h"
#include "pipeline/pairs/match_stage.h"
#include "pipeline/pairs/pair_plan.h"
#include "pipeline/pairs/pair_scheduler.h"
#include "pipeline/pairs/publish_stage.h"
#include "pipeline/pairs/view_graph_stage.h"
#include "support/scene_folder.h"
#include "support/store_peer.h"

namespace tiepoint::test {
namespace {

using testing::Contains;
using testing::Not;
using testing::SizeIs;

constexpr int kImages = 5;
constexpr int kPairs = kImages * (kImages - 1) / 2;

// Starts each test with the features and cameras of a short rendered walk in a store.
class StageTest : public testing::Test {
 protected:
  StageTest() {
    scene_.AddWalk(kImages);
    photos_ = FindPhotos({.folder = location_}, store_, progress_).photos;
    const PhotoComparison comparison = Compare(recipes_);
    ExtractFeatures({.tasks = comparison.tasks,
                     .photo_folder = location_.root,
                     .options = {.max_features = 1500},
                     .recipe = recipes_.extraction},
                    store_, runtime_);
    AssignCameras({}, store_, progress_);
  }

  PhotoComparison Compare(const Recipes& recipes) {
    return ComparePhotos({.photos = photos_, .shoot = {.folder = location_}, .recipes = recipes},
                         store_, runtime_);
  }

  std::vector<PairTask> PlanAllPairs() {
    const PairPlan plan({}, store_, runtime_);
    return ListPairTasks(store_, options_, plan.round());
  }

  // Gives the tasks their raw matches, and stores nothing.
  void Match(std::vector<PairTask>& tasks) {
    std::vector<PairTask*> batch(tasks.size());
    std::ranges::transform(tasks, batch.begin(), [](PairTask& task) { return &task; });
    matchers_.emplace(options_.match, store_, runtime_).Open(tasks.size());
    FindRawMatches(batch, Matcher());
  }

  PairMatcher& Matcher() { return *matchers_.value().Next(); }  // NOLINT(*-optional-access)

  void CalibrateAndVerify() {
    std::vector<PairTask> tasks = PlanAllPairs();
    const auto calibrations = PlanCalibrations(store_.catalog(), tasks, options_, {});
    PairScheduler(options_, store_, runtime_).Run(std::move(tasks), calibrations);
  }

  std::size_t Publish(int tie_points, const std::set<ImagePair>& stale = {}) {
    UnpublishStaleAndContradictedPairs(stale, store_, progress_);
    return PublishPairs({store_, stale, tie_points}, store_, runtime_);
  }

  TwoViewGeometry Published(ImagePair pair) {
    return StoreTestPeer{store_}.Read(
        [&](Connection& db) { return ReadPublishedGeometry(db, pair); });
  }

  SceneFolder scene_;
  PhotoLocation location_{scene_.photos(), scene_.photos()};
  Progress progress_;
  Runtime runtime_{{.devices = {kCpu}}, progress_};
  Connection db_ = OpenDatabase(scene_.database(), DatabaseAccess::kCreate);
  Recipes recipes_{db_, PipelineSettings()};
  Store store_{std::move(db_), runtime_.timeline()};
  PairStageOptions options_{
      .match = {}, .verify = {}, .guided = true, .second_look = true, .recipes = recipes_};
  std::vector<PhotoSource> photos_;
  std::optional<MatcherPool> matchers_;
};

TEST_F(StageTest, CompareWantsFeaturesAgainOnlyForANewRecipe) {
  EXPECT_THAT(store_.catalog().ImagesWithFeatures(), SizeIs(kImages));
  EXPECT_THAT(Compare(recipes_).tasks, SizeIs(0));
  Recipes other = recipes_;
  other.extraction += 100;
  EXPECT_THAT(Compare(other).tasks, SizeIs(kImages));
}

TEST_F(StageTest, CamerasFollowTheirRules) {
  EXPECT_THAT(store_.catalog().cameras, SizeIs(1));
  CameraAssignmentInputs inputs;
  inputs.rules.options.sharing = CameraSharing::kImage;
  AssignCameras(inputs, store_, progress_);
  EXPECT_THAT(store_.catalog().cameras, SizeIs(kImages));
}

TEST_F(StageTest, APlanEndsWithTransitiveRoundsAndCanRemoveEarlierPairs) {
  PairPlanInputs inputs{.listed_pairs = {{1, 2}, {2, 3}}, .transitive_rounds = 1};
  inputs.pairing.pairs = kListPairingModeName;
  PairPlan plan(inputs, store_, runtime_);
  EXPECT_EQ(plan.round(), inputs.listed_pairs);
  PairScheduler(options_, store_, runtime_).Run(ListPairTasks(store_, options_, plan.round()));
  ASSERT_TRUE(plan.PlanNextRound());
  EXPECT_EQ(plan.round(), std::vector<ImagePair>({{1, 3}}));
  EXPECT_FALSE(plan.PlanNextRound());

  inputs.earlier_pairs = EarlierPairPolicy::kRemoveUnlessForeign;
  EXPECT_EQ(PairPlan(inputs, store_, runtime_).removed_pairs(), 1);
}

TEST_F(StageTest, CalibrationFindsTheFocalLengthAndChangesNothingItself) {
  std::vector<PairTask> tasks = PlanAllPairs();
  const auto calibrations = PlanCalibrations(store_.catalog(), tasks, options_, {});
  ASSERT_THAT(calibrations, SizeIs(1));
  Match(tasks);
  const auto matches_of = [&](const ContentOrderedPair& pair) -> const Matches& {
    const auto hash_of = [](const PairTask& task) { return task.pair.features_hash; };
    return std::ranges::find(tasks, pair.features_hash, hash_of)->matches;
  };
  const CameraRecord camera = CalibrateCamera(calibrations[0], matches_of, store_, runtime_);
  EXPECT_EQ(camera.focal_source, FocalSource::kMatches);
  EXPECT_NEAR(MeanFocal(camera.camera), 432, 15);
  EXPECT_EQ(store_.catalog().cameras.at(1).focal_source, FocalSource::kGuess);

  store_.PutCamera(1, camera);
  EXPECT_THAT(PlanCalibrations(store_.catalog(), tasks, options_, {}), SizeIs(0));
  EXPECT_THAT(
      PlanCalibrations(store_.catalog(), tasks, options_, {.redoes_up_to_date_results = true}),
      SizeIs(1));
}

TEST_F(StageTest, GuidedMatchingStartsFromStoredGeometryAsFromFresh) {
  std::vector<PairTask> tasks = PlanAllPairs();
  Match(tasks);
  int grown = 0;
  for (const PairTask& task : tasks) {
    const PairViews pair({store_.catalog(), task.pair}, options_.verify, store_.features());
    const GuidedMatchingInputs fresh{pair, VerifyRawMatches(pair, task.matches)};
    if (!CanBeGuided(store_.catalog(), fresh)) continue;
    const Verification guided = AddGuidedMatches({&fresh, 1}, Matcher(), runtime_.timeline())[0];
    grown += guided.counts.guided > guided.counts.inliers ? 1 : 0;
    store_.PutGeometry(task.pair.first, task.pair.second,
                       ToGeometryResults(pair, fresh.verification, guided, recipes_));

    PairGeometryResults stored = store_.GeometryResultsOf(task.pair.first, task.pair.second);
    const GuidedMatchingInputs resumed{pair, ToVerification(pair, stored).value_or(Verification())};
    EXPECT_EQ(resumed.verification.geometry, fresh.verification.geometry);
    EXPECT_EQ(AddGuidedMatches({&resumed, 1}, Matcher(), runtime_.timeline())[0].geometry,
              guided.geometry);
    stored.serialized_models.pop_back();
    EXPECT_FALSE(ToVerification(pair, stored));
  }
  EXPECT_GE(grown, kImages - 1);
}

TEST_F(StageTest, ANewRecipeRedoesItsStageAndNoEarlierOne) {
  CalibrateAndVerify();
  const auto first_stages = [&](RecipeId Recipes::* changed) {
    PairStageOptions options = options_;
    options.recipes.*changed += 100;
    std::set<PairStage> stages;
    for (const PairTask& task : ListAllPairTasks(store_, options)) stages.insert(task.first_stage);
    return stages;
  };
  EXPECT_EQ(first_stages(&Recipes::calibration), std::set{PairStage::kDone});
  EXPECT_EQ(first_stages(&Recipes::matching), std::set{PairStage::kMatch});
  EXPECT_EQ(first_stages(&Recipes::verification), std::set{PairStage::kVerify});
  EXPECT_THAT(first_stages(&Recipes::guided), Contains(PairStage::kGuided));
  EXPECT_THAT(first_stages(&Recipes::guided), Not(Contains(PairStage::kVerify)));
}

TEST_F(StageTest, TheViewGraphOnlyJudgesAndPublishActs) {
  CalibrateAndVerify();
  Publish(0);
  const ImagePair pair{2, 3};
  const TwoViewGeometry before = Published(pair);
  ASSERT_FALSE(before.inliers.empty());
  store_.SetVerdict(pair, PairVerdict::kContradicted);
  EXPECT_EQ(Published(pair), before);
  Publish(0);
  EXPECT_EQ(Published(pair), TwoViewGeometry());

  const ViewGraphInputs inputs(store_, {}, /*enabled=*/true, options_.verify);
  EXPECT_THAT(inputs.pairs, SizeIs(testing::Le(kPairs)));
  EXPECT_EQ(CheckViewGraph(inputs, store_, runtime_).changed_verdicts, 1);
  EXPECT_EQ(Published(pair), TwoViewGeometry());
  Publish(0);
  EXPECT_EQ(Published(pair), before);

  Publish(0, {pair});
  EXPECT_TRUE(store_.catalog().pairs.at(pair).IsWithheld());
  EXPECT_EQ(store_.VerifiedGeometryOf(pair.first, pair.second), before);
}

TEST_F(StageTest, PublishRedoesOnlyWhatItsInputsChange) {
  CalibrateAndVerify();
  const ImagePair pair{2, 3};
  EXPECT_GT(Publish(100), 0);
  const TwoViewGeometry selected = Published(pair);
  EXPECT_LT(selected.inliers.size(), store_.VerifiedGeometryOf(2, 3).inliers.size());
  EXPECT_EQ(Publish(100), 0);
  EXPECT_GT(Publish(0), 0);
  EXPECT_EQ(Published(pair), store_.VerifiedGeometryOf(2, 3));
  EXPECT_GT(Publish(100), 0);
  EXPECT_EQ(Published(pair), selected);
  store_.Unpublish(pair);
  EXPECT_EQ(Publish(100), 1);
  EXPECT_EQ(Published(pair), selected);
}

}  // namespace
}  // namespace tiepoint::test
