// Tests of SIFT's automatic peak threshold.

#include "features/sift/deep_search.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

#include "base/file.h"
#include "datasets/texture.h"
#include "features/extraction.h"
#include "features/extractor.h"
#include "features/plain_sift.h"

namespace tiepoint::test {
namespace {

constexpr FeatureOptions kStandardSearch{.peak_threshold = sift::kStandardPeakThreshold};
constexpr int kWallWidth = 512;
constexpr int kWallHeight = 384;

// Paints a wall whose texture has the given contrast at each point. A smooth band at its foot shows
// that it has little noise, and its shading gives it an ordinary range of greys.
GreyImage PaintedWall(const std::function<double(double, double)>& contrast) {
  return PaintedImage(kWallWidth, kWallHeight, [&](double x, double y) {
    const double texture = datasets::ToGrey(datasets::Texture({x / 64, y / 64}, 1, 1.0 / 64));
    const double shading = 0.15 + 0.7 * y / kWallHeight;
    return shading + (y < kWallHeight - 64 ? contrast(x, y) * (texture / 255 - 0.5) : 0);
  });
}

// Paints a faint wall with a poster in its top left corner.
GreyImage WallWithPoster() {
  return PaintedWall([](double x, double y) { return x < 96 && y > 64 && y < 160 ? 0.5 : 0.06; });
}

GreyImage WithGreys(const GreyImage& image, double gain, double offset) {
  return PaintedImage(image.width(), image.height(), [&](double x, double y) {
    return offset + gain * image.Row(static_cast<int>(y))[static_cast<int>(x)] / 255;
  });
}

// Returns the share of `keypoints` for which `others` has one at about the same place and scale.
double ShareRepeatedIn(const std::vector<Keypoint>& keypoints, const std::vector<Keypoint>& others,
                       double max_distance_sigmas = 0.5) {
  const auto is_repeated = [&](const Keypoint& point) {
    return std::ranges::any_of(others, [&](const Keypoint& other) {
      const double limit = max_distance_sigmas * point.scale;
      return std::abs(point.x - other.x) <= limit && std::abs(point.y - other.y) <= limit &&
             std::abs(point.scale - other.scale) <= limit / 2;
    });
  };
  return static_cast<double>(std::ranges::count_if(keypoints, is_repeated)) / keypoints.size();
}

using DeepSearchTest = ExtractionTest;

TEST_P(DeepSearchTest, AnImageWithEnoughFeaturesIsSearchedAsAtTheStandardThreshold) {
  const GreyImage image = RenderedImage(400, 300);
  EXPECT_TRUE(Extract(image) == Extract(image, kStandardSearch));
}

TEST_P(DeepSearchTest, APoorImageKeepsItsFeaturesAndGainsSomeOfThePlainDetectorsFaintOnes) {
  const GreyImage image = WallWithPoster();
  const FeatureOptions standard{.upright = true, .peak_threshold = sift::kStandardPeakThreshold};
  const std::vector<Keypoint> few = Extract(image, standard).keypoints;
  const std::vector<Keypoint> found = Extract(image, {.upright = true}).keypoints;
  ASSERT_GT(few.size(), 20);
  EXPECT_GT(found.size(), 3 * few.size());
  EXPECT_LE(found.size(), 2 * kWallWidth * kWallHeight / 250);
  EXPECT_EQ(ShareRepeatedIn(few, found, 0), 1);
  const std::vector<Keypoint> plain =
      PlainKeypoints(image, {.peak_threshold = sift::kDeepPeakThreshold});
  EXPECT_GE(ShareRepeatedIn(found, plain, 0.05), 0.99);
}

TEST_P(DeepSearchTest, TheStrongerHalfOfAnImageDoesNotTakeAllFaintFeatures) {
  const GreyImage image = PaintedWall([](double x, double) { return x < 256 ? 0.07 : 0.04; });
  const std::vector<Keypoint> found =
      Extract(image, {.max_features = 500, .upright = true}).keypoints;
  ASSERT_GT(found.size(), 250);
  const auto on_the_right = std::ranges::count_if(found, [](Keypoint p) { return p.x > 256; });
  EXPECT_NEAR(static_cast<double>(on_the_right) / found.size(), 0.5, 0.07);
}

TEST_P(DeepSearchTest, ADarkOrHazyCopyOfAPhotoGivesNearlyTheSameFeatures) {
  SKIP_WITHOUT_DATA();
  const GreyImage photo =
      DecodePhoto(ReadFile(DataFolder() / "new-tsukuba/images/rgb_00000.jpg")).pixels;
  const std::vector<Keypoint> original = Extract(photo).keypoints;
  for (const auto& [gain, offset] : {std::pair(0.25, 0.0), {0.5, 0.4}}) {
    const GreyImage copy = WithGreys(photo, gain, offset);
    EXPECT_LT(Extract(copy, kStandardSearch).keypoints.size(), 0.7 * original.size());
    const std::vector<Keypoint> found = Extract(copy).keypoints;
    EXPECT_GT(ShareRepeatedIn(original, found), 0.7) << offset;
    EXPECT_GT(ShareRepeatedIn(found, original), 0.7) << offset;
  }
}

TEST_P(DeepSearchTest, NoiseAndBandsOfRoundedShadingGiveHardlyAFeature) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  for (const double noise : {0.0, 0.3, 1.0, 3.0}) {
    // The black margin must not pass for a part without noise.
    const GreyImage image = PaintedImage(kWallWidth, kWallHeight, [&](double x, double y) {
      return x < 128 ? 0 : (60 + std::hypot(x, y) / 20 + noise * normal(random)) / 255;
    });
    EXPECT_LT(Extract(image).keypoints.size(), 60) << noise;
  }
}

// A JPEG of low quality keeps only the mean of each smooth block, in steps of two greys.
TEST_P(DeepSearchTest, TheBlocksOfAJpegGiveHardlyAFeature) {
  const GreyImage image = PaintedImage(kWallWidth, kWallHeight, [](double x, double y) {
    return 2 * std::round(30 + std::hypot(std::floor(x / 8), std::floor(y / 8)) / 3) / 255;
  });
  EXPECT_GT(Extract(image, {.peak_threshold = sift::kDeepPeakThreshold}).keypoints.size(), 300);
  EXPECT_LT(Extract(image).keypoints.size(), 60);
}

TEST_P(DeepSearchTest, WhatAMaskHidesHasNoFeaturesAndNoInfluence) {
  const GreyImage mask =
      PaintedImage(kWallWidth, kWallHeight, [](double x, double) { return x > 288 ? 1 : 0; });
  const auto extractor = MakeExtractor({}, GetParam().device, 2, GetParam().set);
  Features plain;
  Features beside_poster;
  extractor->Extract(PaintedWall([](double, double) { return 0.06; }).View(), plain, {mask.View()});
  extractor->Extract(WallWithPoster().View(), beside_poster, {mask.View()});
  EXPECT_GT(plain.keypoints.size(), 100);
  EXPECT_THAT(plain.keypoints, testing::Each(testing::Field(&Keypoint::x, testing::Ge(288))));
  EXPECT_TRUE(plain == beside_poster);
}

TEST_P(DeepSearchTest, FeaturesDoNotDependOnEarlierImagesOrThreads) {
  const GreyImage image = WallWithPoster();
  const Features expected = ExtractWith(GetParam(), image.View(), {}, 1);
  const auto extractor = MakeExtractor({}, GetParam().device, 3, GetParam().set);
  Features features;
  for (const GreyImage& earlier :
       {RenderedImage(kWallWidth, kWallHeight), WithGreys(image, 0.5, 0)}) {
    extractor->Extract(earlier.View(), features);
    extractor->Extract(image.View(), features);
    EXPECT_TRUE(features == expected);
  }
}

INSTANTIATE_TEST_SUITE_P(, DeepSearchTest,
                         testing::ValuesIn(BackEndsThatExtract({FeatureType::kSift})), NameOf);

using DeepSearchBaselineTest = BaselineAgreementTest;

TEST_P(DeepSearchBaselineTest, AgreesOnPoorImages) {
  ExpectBaselineTwins(WallWithPoster(), {});
  ExpectBaselineTwins(WallWithPoster(), {.max_features = 800});
}

TEST_P(DeepSearchBaselineTest, AgreesOnAPhotoOfBareWalls) {
  SKIP_WITHOUT_DATA();
  ExpectBaselineTwins(DecodePhoto(ReadFile(DataFolder() / "pipes/images/DSC_0634.jpg")).pixels, {});
}

INSTANTIATE_TEST_SUITE_P(, DeepSearchBaselineTest,
                         testing::ValuesIn(BackEndsBesidesBaseline({FeatureType::kSift})), NameOf);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(DeepSearchBaselineTest);

}  // namespace
}  // namespace tiepoint::test
