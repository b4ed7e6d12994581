#include <gmock/gmock.h>

#include <algorithm>
#include <numbers>
#include <set>

#include "datasets/texture.h"
#include "features/extraction.h"
#include "features/plain_sift.h"

namespace tiepoint::test {
namespace {

using SiftTest = ExtractionTest;

SiftDescriptor DescriptorOf(const Features& features, std::size_t index) {
  return features.descriptors.As<SiftDescriptor>()[index];
}

// Returns the share of `keypoints` for which `others` has one within 0.01 px and 0.5% of scale.
double ShareFoundIn(const std::vector<Keypoint>& keypoints, const std::vector<Keypoint>& others) {
  double found = 0;
  for (const Keypoint& point : keypoints) {
    found += std::ranges::any_of(others, [&](const Keypoint& other) {
      return std::hypot(point.x - other.x, point.y - other.y) < 0.01 &&
             std::abs(point.scale / other.scale - 1) < 0.005;
    });
  }
  return found / keypoints.size();
}

// Expects the back end and the plain detector to find the same keypoints. A few may differ, where a
// comparison is too close for floats to decide.
void ExpectPlainKeypoints(const BackEnd& back_end, const GreyImage& image, FeatureOptions options) {
  // Without orientations, each extremum gives exactly one keypoint.
  options.upright = true;
  // The plain detector has no deep search, which deep_search_test.cc tests.
  options.peak_threshold = options.peak_threshold.value_or(0.02 / 3);
  const std::vector<Keypoint> plain = PlainKeypoints(image, options);
  const std::vector<Keypoint> found = ExtractWith(back_end, image.View(), options).keypoints;
  ASSERT_GE(plain.size(), 30);
  EXPECT_GE(ShareFoundIn(plain, found), 0.99);
  EXPECT_GE(ShareFoundIn(found, plain), 0.99);
}

TEST_P(SiftTest, KeypointsAreThoseOfThePlainDetector) {
  const GreyImage image = RenderedImage(201, 150);
  const std::vector<FeatureOptions> cases{
      {},
      {.max_features = 100},
      {.octaves = 1},
      {.levels = 2, .initial_blur = 3},
      {.levels = 5, .initial_blur = 0.8},
      {.first_octave = -2},
      {.first_octave = 0},
      {.peak_threshold = 0.012, .edge_threshold = 4, .min_scale = 1.5}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    SCOPED_TRACE(testing::Message() << "case " << i);
    ExpectPlainKeypoints(GetParam(), image, cases[i]);
  }
}

// This image is long enough for the peak threshold to rise at fine scales, and spans several of the
// CPU's strips and of the GPU's tiles.
TEST_P(SiftTest, KeypointsOfALongImageAreThoseOfThePlainDetector) {
  const GreyImage image = PaintedImage(2800, 32, [](double x, double y) {
    return datasets::ToGrey(datasets::Texture({x / 64, y / 64}, 1, 1.0 / 64)) / 255.0;
  });
  ExpectPlainKeypoints(GetParam(), image, {});
}

TEST_P(SiftTest, FindsABlobAtItsPositionAndScale) {
  for (const auto& [x, y] : {std::pair(70.3, 41.8), std::pair(64.0, 48.0)}) {
    const GreyImage image = PaintedImage(131, 97, [cx = x, cy = y](double px, double py) {
      return 0.1 + 0.8 * std::exp(-(std::pow(px - cx, 2) + std::pow(py - cy, 2)) / (2 * 5 * 5));
    });
    for (const int first_octave : {-3, -2, -1, 0, 1}) {
      const Features features = Extract(image, {.octaves = 6, .first_octave = first_octave});
      ASSERT_FALSE(features.keypoints.empty()) << first_octave;
      EXPECT_NEAR(features.keypoints[0].x, x, 0.1) << first_octave;
      EXPECT_NEAR(features.keypoints[0].y, y, 0.1) << first_octave;
      // A difference of Gaussians takes the smaller of its two sigmas as its scale.
      EXPECT_NEAR(features.keypoints[0].scale, 5 / std::exp2(1.0 / 6), 0.25) << first_octave;
    }
  }
}

TEST_P(SiftTest, DescriptorsFollowColmapsDefinition) {
  const GreyImage image = RenderedImage(240, 180);
  const Features features = Extract(image);
  std::vector<double> cosines;
  for (std::size_t i = 0; i < features.keypoints.size() && cosines.size() < 15; ++i) {
    const Keypoint& point = features.keypoints[i];
    if (point.scale > 3 || std::hypot(point.x - 120, point.y - 90) > 55) continue;
    cosines.push_back(Cosine(DescriptorOf(features, i), PlainDescriptor(image, point)));
  }
  ASSERT_EQ(cosines.size(), 15);
  EXPECT_THAT(cosines, testing::Each(testing::Gt(0.98)));
}

TEST_P(SiftTest, ThresholdsRemoveFeatures) {
  const GreyImage image = RenderedImage(400, 300);
  const std::size_t all = Extract(image).keypoints.size();
  EXPECT_LT(Extract(image, {.peak_threshold = 0.02}).keypoints.size(), all);
  EXPECT_LT(Extract(image, {.edge_threshold = 2}).keypoints.size(), all);
  EXPECT_THAT(Extract(image, {.min_scale = 3}).keypoints,
              testing::AllOf(testing::Not(testing::IsEmpty()),
                             testing::Each(testing::Field(&Keypoint::scale, testing::Ge(3)))));
}

TEST_P(SiftTest, BothNormalizationsHaveTheStandardLength) {
  const GreyImage image = RenderedImage(200, 150);
  const SiftDescriptor root = DescriptorOf(Extract(image), 0);
  const SiftDescriptor l2 = DescriptorOf(Extract(image, {.normalization = Normalization::kL2}), 0);
  SiftDescriptor rooted;
  std::ranges::transform(l2, rooted.begin(), [](int value) { return 10 * std::sqrt(value); });
  EXPECT_GT(Cosine(root, rooted), 0.999);
  for (const SiftDescriptor& one : {root, l2}) {
    EXPECT_NEAR(std::sqrt(std::inner_product(one.begin(), one.end(), one.begin(), 0)), 512, 2);
  }
}

// The CPU divides an octave into regions. Cropping the image moves their borders, and more threads
// add more of them.
TEST_P(SiftTest, FeaturesShowNoSeams) {
  const GreyImage image = RenderedImage(900, 500);
  const FeatureOptions options{.max_features = 100'000, .octaves = 2};
  const Features whole = ExtractWith(GetParam(), image.View(), options, 1);
  EXPECT_TRUE(ExtractWith(GetParam(), image.View(), options, 5) == whole);

  constexpr int kCut = 100;
  ImageView cropped = image.View();
  cropped.data = image.Row(0) + kCut;
  cropped.width -= kCut;
  const auto positions_beyond = [](const Features& features, float left) {
    std::set<std::pair<float, float>> positions;
    for (const Keypoint& point : features.keypoints) {
      if (point.x > left) positions.emplace(point.y, point.scale);
    }
    return positions;
  };
  const auto expected = positions_beyond(whole, kCut + 40);
  EXPECT_GT(expected.size(), 1000);
  EXPECT_TRUE(positions_beyond(ExtractWith(GetParam(), cropped, options, 1), 40) == expected);
}

TEST_P(SiftTest, APatternWithMoreExtremaThanAnyPhotoLosesNone) {
  const GreyImage image = PaintedImage(640, 480, [](double x, double y) {
    constexpr double kWave = 2 * std::numbers::pi / 7.03;
    return 0.5 + 0.5 * std::sin(kWave * x) * std::sin(kWave * y);
  });
  const FeatureOptions options{
      .max_features = 50000, .upright = true, .first_octave = 0, .initial_blur = 0.8};
  const auto count = static_cast<double>(Extract(image, options).keypoints.size());
  EXPECT_NEAR(count / (640 * 480 / std::pow(7.03 / 2, 2)), 1, 0.05);
}

INSTANTIATE_TEST_SUITE_P(, SiftTest, testing::ValuesIn(BackEndsThatExtract({FeatureType::kSift})),
                         NameOf);

using SiftBaselineTest = BaselineAgreementTest;

TEST_P(SiftBaselineTest, AgreesUnderEveryOption) {
  const GreyImage image = RenderedImage(517, 333);
  for (const FeatureOptions& options : std::initializer_list<FeatureOptions>{
           {},
           {.max_features = 500},
           {.max_image_size = 400},
           {.octaves = 1},
           {.levels = 2, .initial_blur = 3},
           {.levels = 5, .initial_blur = 0.8},
           {.first_octave = -2},
           {.first_octave = 0},
           {.first_octave = 1},
           {.peak_threshold = 0.02, .edge_threshold = 4, .min_scale = 2},
           {.upright = true, .normalization = Normalization::kL2}}) {
    ExpectBaselineTwins(image, options);
  }
}

INSTANTIATE_TEST_SUITE_P(, SiftBaselineTest,
                         testing::ValuesIn(BackEndsBesidesBaseline({FeatureType::kSift})), NameOf);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SiftBaselineTest);

}  // namespace
}  // namespace tiepoint::test
