// Uses the library as a program that follows docs/cpp.md does.

#include <gmock/gmock.h>

#include <atomic>

#include "support/scene_folder.h"
#include "tiepoint/tiepoint.h"

namespace {

namespace tp = tiepoint;
using testing::HasSubstr;

TEST(Walkthrough, AListedModelLocalizesTheOtherPhoto) {
  const tp::test::SceneFolder scene;
  scene.AddWalk(4);
  const std::filesystem::path database = scene.photos().parent_path() / "listed.db";
  const std::filesystem::path sparse = scene.photos().parent_path() / "sparse";
  const std::vector<std::string> names{"0.png", "1.png", "3.png"};
  tp::job::Run(scene.photos(), database, {{"model", sparse}}, {}, {.image_list = names});
  const tp::Model model = tp::Database(database).StoredModel();
  EXPECT_EQ(model.names, names);
  tp::Localizer localizer(database);
  const tp::Localization own = localizer.Localize(tp::ReadPhoto(scene.photos() / "1.png").View());
  EXPECT_THAT(own.pose.value_or(tp::AbsolutePose()).translation,
              testing::Pointwise(testing::DoubleNear(0.02), model.poses[1].translation));
  EXPECT_EQ(localizer.Localize(scene.photos() / "2.png").outcome,
            tp::LocalizationOutcome::kLocalized);
}

TEST(Walkthrough, TheStagesTakeTwoPhotosToAPose) {
  const tp::test::SceneFolder scene;
  scene.AddWalk(2);
  const tp::GreyPhoto first = tp::ReadPhoto(scene.photos() / "0.png");
  const tp::GreyPhoto second = tp::ReadPhoto(scene.photos() / "1.png");
  EXPECT_TRUE(first.mask.empty() && !first.gps);
  const tp::Device device{.backend = tp::ChooseDevice("cpu").backend, .index = 0};
  tp::FeatureExtractor extractor({}, device, 1);
  tp::Features ours;
  tp::Features theirs;
  extractor.Extract(first.View(), ours, first.MaskView());
  const int width = second.camera.width;
  extractor.Extract({.data = second.pixels.data(),
                     .width = width,
                     .height = second.camera.height,
                     .pitch_bytes = static_cast<std::size_t>(width),
                     .format = tp::PixelFormat::kGrey8,
                     .on_gpu = false},
                    theirs);
  tp::FeatureMatcher matcher({}, device, 1);
  const tp::Matches matches = matcher.Match(ours, theirs);
  const tp::VerifiedPair pair =
      tp::VerifyMatches(first.camera, ours.keypoints, second.camera, theirs.keypoints, matches, {});
  EXPECT_EQ(pair.outcome, tp::PairOutcome::kVerified);
  const tp::MatchGuide guide{.fundamental = pair.geometry.fundamental,
                             .homography = {},
                             .max_error = 2,
                             .first_camera = first.camera,
                             .second_camera = second.camera};
  EXPECT_GT(matcher.Match(ours, theirs, guide).size(), pair.geometry.inliers.size());
}

struct Counter : tp::Progress {
  void Begin(std::string_view /*stage*/, std::size_t /*total*/,
             std::string_view /*unit*/) override {}
  void Step() override { ++steps; }
  void Notice(std::string_view /*message*/) override {}
  void Warning(std::string_view /*message*/) override {}

  std::atomic<int> steps = 0;
};

TEST(Walkthrough, TheJobsAndTheDatabase) {
  const tp::test::SceneFolder scene;
  scene.AddWalk(2);
  Counter counter;
  const tp::job::Control control{.progress = &counter, .stop = {}};
  const tp::job::Path db = scene.database();
  const tp::NamedOptions cpu{{"device", "cpu"}};
  const tp::NamedOptions text{{"format", "colmap-text"}};
  EXPECT_EQ(tp::job::Extract(scene.photos(), db, cpu, control).images, 2);
  for (const tp::job::Result& result :
       {tp::job::Match(db, cpu, control), tp::job::Verify(db, cpu, control),
        tp::job::Run(scene.photos(), db, cpu, control), tp::job::Merge(db, {}, cpu, control),
        tp::job::Report(db, scene / "report.html", {}, control),
        tp::job::Export(db, scene / "text", text, control),
        tp::job::Import(scene / "text", scene / "new.db",
                        {*text.begin(), {"images", scene.photos()}}, control)}) {
    EXPECT_EQ(result.pairs_verified, 1);
    EXPECT_THAT(result.json, HasSubstr("\"pairs_verified\": 1"));
    for (const tp::job::Result::Skipped& file : result.skipped)
      ADD_FAILURE() << file.name << file.cause;
  }
  EXPECT_GT(counter.steps, 0);
  EXPECT_THAT(tp::job::Info(db, {"0.png", "1.png"}), HasSubstr("\"verified\""));
  EXPECT_THAT(tp::job::Devices(), HasSubstr("\"cpu\""));
  EXPECT_FALSE(tp::Version().empty());

  const tp::Database database(db);
  const auto [first, second] = database.VerifiedPairs().at(0);
  EXPECT_THAT(database.ImageNames(), testing::ElementsAre(first, second));
  EXPECT_EQ(database.CameraOf(first).width, 480);
  EXPECT_FALSE(database.GpsOf(first));
  EXPECT_GT(database.FeaturesOf(first).keypoints.size(), database.MatchesOf(first, second).size());
  EXPECT_TRUE(database.GeometryOf(first, second).pose);
}

}  // namespace
