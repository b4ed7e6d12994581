#include <gmock/gmock.h>

#include "base/feature_types.h"
#include "base/file.h"
#include "datasets/image_files.h"
#include "geometry/verification/stored_geometry.h"
#include "pipeline/info/inspect.h"
#include "support/images.h"
#include "support/scene_folder.h"
#include "support/two_views.h"
#include "tiepoint/error.h"

namespace tiepoint::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

OptionValues Calibrated() {
  return {{"camera-model", "PINHOLE"}, {"camera-params", "430,430,240,180"}};
}

// Images extracted, pairs matched and pairs checked.
std::array<std::size_t, 3> Work(const JobSummary& summary) {
  return {summary.work.images_extracted, summary.work.pairs_matched, summary.work.pairs_checked};
}

class DeviceRunTest : public BackEndTest {
 protected:
  JobSummary Run(const char* database, const OptionValues& options, int threads = 0) const {
    JobRequest request = scene_.RequestFor(Command::kRun, options);
    request.database = scene_ / database;
    request.devices = {GetParam().device};
    request.threads = threads;
    request.options["features"] = Name(GetParam().type);
    return RunQuietly(request);
  }

  SceneFolder scene_;
};

TEST_P(DeviceRunTest, FindsTheTruePoses) {
  scene_.AddWalk(4);
  const DatabaseOverview overview = Run("scene.db", Calibrated()).overview;
  EXPECT_EQ(overview.pairs_verified, 6);
  EXPECT_THAT(overview.connected_components,
              ElementsAre(ElementsAre("0.png", "1.png", "2.png", "3.png")));

  const std::vector<datasets::Shot> shots = datasets::WalkAround({}, 4, 8);
  for (const auto& [a, b] : {std::pair(0, 1), {1, 0}, {0, 2}, {3, 1}, {2, 3}}) {
    const RelativePose pose = scene_.Pair(std::to_string(a) + ".png", std::to_string(b) + ".png")
                                  .geometry.pose.value_or(RelativePose{});
    const Eigen::Matrix3d to_b = shots[b].world_from_camera.transpose();
    EXPECT_LT(DegreesBetween(RotationOf(pose).matrix(), to_b * shots[a].world_from_camera), 0.3);
    EXPECT_LT(DegreesBetween(Eigen::Vector3d(pose.translation.data()),
                             to_b * (shots[a].centre - shots[b].centre)),
              1);
  }
}

TEST_P(DeviceRunTest, RepeatsAndThreadsChangeNothing) {
  scene_.AddWalk(6);
  scene_.Write("photos/2 broken.png", "");
  OptionValues options{{"guided", "true"}};
  // OpenCL may run on the CPU, where its search is slow and quadratic in the features.
  if (GetParam().device.backend == Backend::kOpenCl) options["max-features"] = "1500";
  Run("one.db", options, 1);
  const std::vector<std::string> expected = DumpRows(scene_ / "one.db");
  EXPECT_EQ(expected.size(), 1 + 4 * 6 + 2 * 15);
  for (const char* name : {"many.db", "again.db"}) {
    Run(name, options, 7);
    EXPECT_EQ(DumpRows(scene_ / name), expected);
  }
}

TEST_P(DeviceRunTest, GuidedMatchingAddsInliers) {
  scene_.AddWalk(3);
  const std::size_t plain = Run("scene.db", {{"guided", "false"}}).overview.verified_inliers;
  const JobSummary guided = Run("scene.db", {{"guided", "true"}});
  EXPECT_THAT(Work(guided), ElementsAre(0, 0, 3));
  EXPECT_GT(guided.overview.verified_inliers, 1.05 * plain);
}

INSTANTIATE_TEST_SUITE_P(, DeviceRunTest, testing::ValuesIn(EachDeviceAndType()), NameOf);

class RunTest : public testing::Test {
 protected:
  void SetUp() override { scene_.AddWalk(4); }

  void ExpectSameAsFreshRun(const OptionValues& options) const {
    JobRequest fresh = scene_.RequestFor(Command::kRun, options);
    fresh.database = scene_ / "fresh.db";
    fs::remove(fresh.database);
    RunQuietly(fresh);
    EXPECT_EQ(DumpRows(scene_.database()), DumpRows(fresh.database));
  }

  SceneFolder scene_;
};

TEST_F(RunTest, ASecondRunDoesNothing) {
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"max-features", "900"}})), ElementsAre(4, 6, 6));
  const std::string before = ReadFile(scene_.database());
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(0, 0, 0));
  EXPECT_TRUE(ReadFile(scene_.database()) == before);
}

TEST_F(RunTest, TheStagesOneByOneEqualARun) {
  EXPECT_THAT(Work(scene_.Run(Command::kExtract)), ElementsAre(4, 0, 0));
  EXPECT_THAT(Work(scene_.Run(Command::kMatch)), ElementsAre(0, 6, 6));
  EXPECT_THAT(Work(scene_.Run(Command::kVerify)), ElementsAre(0, 0, 6));
  ExpectSameAsFreshRun({});
}

TEST_F(RunTest, OnlyNewAndChangedPhotosAreWorkedOn) {
  fs::rename(scene_.photos() / "3.png", scene_ / "3.png");
  scene_.Run(Command::kRun, Calibrated());
  fs::rename(scene_ / "3.png", scene_.photos() / "3.png");
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(1, 3, 3));

  fs::last_write_time(scene_.photos() / "0.png",
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(0, 0, 0));

  datasets::WriteImageFile(RenderedImage(480, 360, 5), scene_.photos() / "1.png");
  const JobSummary summary = scene_.Run();
  EXPECT_THAT(Work(summary), ElementsAre(1, 3, 3));
  EXPECT_THAT(summary.overview.images_in_no_verified_pair, ElementsAre("1.png"));
  ExpectSameAsFreshRun(Calibrated());
}

TEST_F(RunTest, AnOptionRedoesJustTheStagesThatDependOnIt) {
  scene_.Run();
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"max-error", "3"}})), ElementsAre(0, 0, 6));
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"ratio", "0.70"}})), ElementsAre(0, 6, 6));
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"ratio", ".7"}})), ElementsAre(0, 0, 0));
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"max-features", "700"}})), ElementsAre(4, 6, 6));
  ExpectSameAsFreshRun({{"max-error", "3"}, {"ratio", "0.7"}, {"max-features", "700"}});
}

TEST_F(RunTest, MissingRowsAreMadeAgain) {
  scene_.Run();
  Edit(scene_.database(), R"(DELETE FROM matches WHERE pair_id = 2147483649;
                             DELETE FROM two_view_geometries WHERE pair_id = 2147483650)");
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(0, 1, 2));
  ExpectSameAsFreshRun({});
}

TEST_F(RunTest, NamesAndIdsDoNotChangeAPairsResult) {
  scene_.Run(Command::kRun, Calibrated());
  const TwoViewGeometry before = scene_.Pair("0.png", "1.png").geometry;
  fs::remove(scene_.database());
  fs::rename(scene_.photos() / "0.png", scene_.photos() / "z.png");
  scene_.Run(Command::kRun, Calibrated());
  const TwoViewGeometry after = scene_.Pair("z.png", "1.png").geometry;
  EXPECT_EQ(after.inliers, before.inliers);
  EXPECT_EQ(after.fundamental, before.fundamental);
}

TEST_F(RunTest, PairsAddUpAcrossRules) {
  JobRequest request = scene_.RequestFor(Command::kRun, Calibrated());
  request.pair_list = scene_.Write("pairs.txt", "3.png 0.png\n0.png 3.png\n");
  EXPECT_EQ(RunQuietly(request).overview.pairs_matched, 1);
  EXPECT_EQ(scene_.Run().overview.pairs_matched, 1);
  EXPECT_THAT(Work(scene_.Run(Command::kMatch, {{"pairs", "sequential"}, {"overlap", "1"}})),
              ElementsAre(0, 3, 3));
}

TEST_F(RunTest, AWrongNameInThePairListKeepsTheFeatures) {
  JobRequest request = scene_.RequestFor(Command::kRun);
  request.pair_list = scene_.Write("pairs.txt", "0.png 9.png\n");
  EXPECT_THAT(ErrorOf([&] { RunQuietly(request); }), HasSubstr("pairs.txt:1"));
  EXPECT_EQ(OverviewOf(scene_.database()).images, 4);
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(0, 6, 6));
}

TEST_F(RunTest, ACalibrationWithTooFewPairsIsTriedAgainWithMore) {
  JobRequest request = scene_.RequestFor(Command::kRun);
  request.pair_list = scene_.Write("pairs.txt", "0.png 1.png\n");
  RunQuietly(request);
  scene_.Run(Command::kRun, {{"pairs", "exhaustive"}});
  ExpectSameAsFreshRun({});
}

TEST_F(RunTest, FeaturesOfDifferentOptionsAreNotMatched) {
  scene_.Run();
  fs::remove(scene_.photos() / "3.png");
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"normalization", "l2"}})), ElementsAre(3, 3, 3));
}

TEST_F(RunTest, AnImageThatCannotGetTheNewFeatureTypeIsLeftOut) {
  scene_.Run();
  fs::remove(scene_.photos() / "3.png");
  const DatabaseOverview overview = scene_.Run(Command::kRun, {{"features", "surf"}}).overview;
  EXPECT_THAT(overview.images_by_feature_type, ElementsAre(std::pair(FeatureType::kSurf, 3)));
  EXPECT_EQ(overview.pairs_matched, 3);
  EXPECT_THAT(overview.left_out, ElementsAre("3.png"));
}

TEST_F(RunTest, StoredSurfFeaturesMatchAsFreshOnesAndIgnoreSiftsOptions) {
  scene_.Run();
  scene_.Run(Command::kExtract, {{"features", "surf"}});
  scene_.Run(Command::kMatch);
  ExpectSameAsFreshRun({{"features", "surf"}});
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"levels", "4"}})), ElementsAre(0, 0, 0));
  EXPECT_THAT(Work(scene_.Run(Command::kRun, {{"intervals", "5"}})), ElementsAre(4, 6, 6));
}

TEST_F(RunTest, ParametersDoNotCarryOverToAnotherModel) {
  scene_.Run(Command::kExtract, {{"camera-params", "430,240,180,0"}});
  EXPECT_THAT(ErrorOf([&] { scene_.Run(Command::kMatch, {{"camera-model", "PINHOLE"}}); }),
              HasSubstr("camera-params must be given again"));
}

TEST_F(RunTest, MatchesOfMissingKeypointsAreAnErrorThatNamesThePair) {
  scene_.Run();
  Edit(scene_.database(),
       "UPDATE keypoints SET rows = 1, data = substr(data, 1, 24) WHERE image_id = 4");
  EXPECT_THAT(ErrorOf([&] { scene_.Run(Command::kVerify); }), HasSubstr("3.png"));
}

TEST_F(RunTest, AStopKeepsWhatIsFinishedAndClosesTheFile) {
  struct StopAtSecondPhoto : Progress {
    void Step() override {
      if (++steps != 2) return;
      source.request_stop();
      images = OverviewOf(database).images;
    }

    std::filesystem::path database;
    std::stop_source source;
    int steps = 0;
    std::size_t images = 0;
  } progress;
  progress.database = scene_.database();
  JobRequest request = scene_.RequestFor(Command::kRun);
  request.stop = progress.source.get_token();
  EXPECT_THROW(tiepoint::Run(request, progress), Interrupted);
  EXPECT_EQ(progress.images, 2);
  EXPECT_THAT(Work(scene_.Run()), ElementsAre(2, 6, 6));
  ExpectSameAsFreshRun({});
}

TEST(Run, NoReadablePhotoIsAnErrorThatLeavesNoFile) {
  const SceneFolder scene;
  scene.Write("photos/a.jpg", "not a photo");
  EXPECT_THAT(ErrorOf([&] { scene.Run(); }), HasSubstr("no readable"));
  EXPECT_FALSE(fs::exists(scene.database()));
}

}  // namespace
}  // namespace tiepoint::test
