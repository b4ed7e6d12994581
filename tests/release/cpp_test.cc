// A program written against release 0.1, which uses every public name. Add to it, but never change
// how it uses them.

#include <gmock/gmock.h>

#include <atomic>

#include "support/scene_folder.h"
#include "tiepoint/tiepoint.h"

namespace {

namespace tp = tiepoint;
using testing::HasSubstr;

template <class... Enum>
std::vector<int> NumbersOf(Enum... values) {
  return {static_cast<int>(values)...};
}

TEST(Release01, EnumeratorsKeepTheirNumbers) {
  using enum tp::CameraModel;
  using enum tp::PairKind;
  using enum tp::PairOutcome;
  using enum tp::PixelFormat;
  using enum tp::Backend;
  using testing::ElementsAre;
  EXPECT_THAT(NumbersOf(kSimplePinhole, kPinhole, kSimpleRadial, kRadial, kOpenCv, kOpenCvFisheye,
                        kFullOpenCv, kFov, kSimpleRadialFisheye, kRadialFisheye, kThinPrismFisheye),
              ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
  EXPECT_THAT(
      NumbersOf(kNone, kOther, kCalibrated, kUncalibrated, kPlanar, kPanoramic, kPlanarOrPanoramic),
      ElementsAre(0, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(NumbersOf(kVerified, kTooFewFeatures, kTooFewMatches, kNoConsistentGeometry, kOverlay,
                        kContradictsTheViewGraph),
              ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(NumbersOf(kGrey8, kRgb8, kGreyFloat, kRgbFloat), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(NumbersOf(kCpu, kCuda, kOpenCl), ElementsAre(0, 1, 2));
  EXPECT_THAT(NumbersOf(tp::FeatureType::kSift, tp::FeatureType::kSurf), ElementsAre(0, 1));
  EXPECT_THAT(NumbersOf(tp::Normalization::kL1Root, tp::Normalization::kL2), ElementsAre(0, 1));
}

static_assert(std::is_base_of_v<std::runtime_error, tp::Error> &&
              std::is_base_of_v<tp::Error, tp::OptionError> &&
              std::is_base_of_v<tp::Error, tp::DeviceMemoryError> &&
              std::is_base_of_v<tp::Error, tp::Interrupted>);
static_assert(std::is_same_v<tp::SiftDescriptor, std::array<std::uint8_t, tp::kSiftSize>> &&
              std::is_same_v<tp::Matrix3, std::array<double, 9>> &&
              std::is_same_v<tp::Matches, std::vector<tp::Match>>);

// Designated initialisers hold the names of the fields, and their order.
TEST(Release01, OptionsKeepTheirFields) {
  const tp::FeatureOptions features{.features = tp::FeatureType::kSurf,
                                    .max_features = 100,
                                    .max_image_size = 640,
                                    .octaves = 3,
                                    .upright = true,
                                    .levels = 4,
                                    .first_octave = 0,
                                    .initial_blur = 1.5,
                                    .peak_threshold = 0.01,
                                    .edge_threshold = 9,
                                    .min_scale = 1,
                                    .normalization = tp::Normalization::kL2,
                                    .intervals = 4,
                                    .sampling_step = 2,
                                    .hessian_threshold = 1e-4};
  const tp::MatchOptions match{
      .max_distance = 0.6, .ratio = 0.7, .cross_check = false, .max_matches = 9};
  const tp::VerifyOptions verify{.max_error = 3, .min_inliers = 20, .seed = 1};
  EXPECT_NO_THROW((features.Validate(), match.Validate(), verify.Validate()));
  EXPECT_EQ(tp::ParseFeatureOptions({{"features", "surf"}}).features, features.features);
  EXPECT_EQ(tp::ParseMatchOptions({{"ratio", "0.7"}}).ratio, match.ratio);
  EXPECT_EQ(tp::ParseVerifyOptions(tp::NamedOptions{{"seed", "1"}}).seed, verify.seed);
}

TEST(Release01, ValuesKeepTheirFields) {
  const tp::Keypoint keypoint{.x = 1, .y = 2, .scale = 3, .angle = 4};
  const tp::SurfDescriptor surf{.values = std::array<std::int8_t, tp::kSurfSize>{},
                                .laplacian_sign = 1};
  const tp::Features features{.keypoints = {keypoint},
                              .descriptors = tp::Descriptors(std::vector{surf})};
  EXPECT_NE(features, tp::Features());
  const tp::Camera camera{.model = tp::CameraModel::kPinhole,
                          .width = 4,
                          .height = 3,
                          .params = {5, 5, 2, 1},
                          .focal_known = true};
  EXPECT_EQ(camera, (tp::Camera{tp::CameraModel::kPinhole, 4, 3, {5, 5, 2, 1}}));
  const tp::TwoViewGeometry geometry{
      .kind = tp::PairKind::kPlanar,
      .inliers = {{.first = 0, .second = 1}},
      .fundamental = {},
      .essential = {},
      .homography = {},
      .pose = tp::RelativePose{.rotation = {1, 0, 0, 0}, .translation = {}}};
  EXPECT_EQ(geometry.pose, tp::RelativePose());
  const tp::GpsFix fix{.latitude_degrees = 50, .longitude_degrees = 7, .altitude_m = {}};
  EXPECT_FALSE(fix.altitude_m);
}

TEST(Release01, TheStagesTakeTwoPhotosToAPose) {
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

TEST(Release01, TheJobsAndTheDatabase) {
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
