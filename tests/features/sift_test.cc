#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>
#include <numeric>
#include <set>

#include "base/file.h"
#include "features/extractor.h"
#include "features/plain_sift.h"
#include "support/allocations.h"
#include "support/environment.h"
#include "support/images.h"

namespace tiepoint::test {
namespace {

using testing::HasSubstr;

Features ExtractWith(const BackEnd& back_end, const ImageView& image, const SiftOptions& options,
                     int threads = 2) {
  Features features;
  MakeSiftExtractor(options, back_end.device, threads, back_end.set)->Extract(image, features);
  return features;
}

// The share of `features` with one in `others` within 0.1 px whose descriptor's cosine is over
// 0.99.
double ShareWithTwin(const Features& features, const Features& others) {
  std::multimap<float, std::size_t> by_x;
  for (std::size_t j = 0; j < others.keypoints.size(); ++j) by_x.emplace(others.keypoints[j].x, j);
  double twins = 0;
  for (std::size_t i = 0; i < features.keypoints.size(); ++i) {
    const Keypoint& point = features.keypoints[i];
    twins += std::any_of(
        by_x.lower_bound(point.x - 0.1f), by_x.upper_bound(point.x + 0.1f), [&](const auto& entry) {
          const Keypoint& other = others.keypoints[entry.second];
          return std::hypot(point.x - other.x, point.y - other.y) < 0.1 &&
                 Cosine(features.descriptors[i], others.descriptors[entry.second]) > 0.99;
        });
  }
  return twins / features.keypoints.size();
}

// The length of the mean offset of the matches, once `back` has mapped the second's points.
double MeanOffset(const Features& first, const Features& second,
                  const std::function<Keypoint(Keypoint)>& back) {
  double x = 0;
  double y = 0;
  int count = 0;
  for (const Match& match : MatchOnCpu(first, second)) {
    const Keypoint& a = first.keypoints[match.first];
    const Keypoint b = back(second.keypoints[match.second]);
    if (std::hypot(b.x - a.x, b.y - a.y) > 3) continue;
    x += b.x - a.x;
    y += b.y - a.y;
    ++count;
  }
  EXPECT_GT(count, 300);
  return std::hypot(x, y) / count;
}

GreyImage RealPhoto() {
  return DecodePhoto(ReadFile(DataFolder() / "fountain-P11/images/0005.jpg")).pixels;
}

class SiftTest : public BackEndTest {
 protected:
  static Features Extract(const GreyImage& image, const SiftOptions& options = {}) {
    return ExtractWith(GetParam(), image.View(), options);
  }

  static void ExpectPlainTwins(const GreyImage& image, const SiftOptions& options) {
    const Features features = Extract(image, options);
    const Features plain = ExtractWith({kCpu, InstructionSet::kBaseline}, image.View(), options);
    ASSERT_GT(plain.keypoints.size(), 20);
    const double share = std::min(ShareWithTwin(features, plain), ShareWithTwin(plain, features));
    EXPECT_GE(share, 0.99);
    RecordProperty("twins", std::to_string(share));
  }

  static void ExpectUnbiased(const GreyImage& image, int shrunk_size) {
    const Features features = Extract(image);
    const GreyImage quarter = Turned(image);
    const auto width = static_cast<float>(image.width());
    const auto height = static_cast<float>(image.height());
    const std::array offsets{
        MeanOffset(features, Extract(quarter),
                   [&](Keypoint p) { return Keypoint{p.y, height - p.x}; }),
        MeanOffset(features, Extract(Turned(quarter)),
                   [&](Keypoint p) { return Keypoint{width - p.x, height - p.y}; }),
        MeanOffset(features, Extract(image, {.max_image_size = shrunk_size}), std::identity())};
    EXPECT_THAT(offsets,
                testing::ElementsAre(testing::Lt(0.05), testing::Lt(0.05), testing::Lt(0.1)));
    RecordProperty("offsets_px", testing::PrintToString(offsets));
  }
};

TEST_P(SiftTest, FindsABlobAtItsPlaceAndSize) {
  for (const auto& [x, y] : {std::pair(70.3, 41.8), std::pair(64.0, 48.0)}) {
    const GreyImage image = PaintedImage(131, 97, [cx = x, cy = y](double px, double py) {
      return 0.1 + 0.8 * std::exp(-(std::pow(px - cx, 2) + std::pow(py - cy, 2)) / (2 * 5 * 5));
    });
    for (const int first_octave : {-3, -2, -1, 0, 1}) {
      const Features features = Extract(image, {.octaves = 6, .first_octave = first_octave});
      ASSERT_FALSE(features.keypoints.empty()) << first_octave;
      EXPECT_NEAR(features.keypoints[0].x, x, 0.1) << first_octave;
      EXPECT_NEAR(features.keypoints[0].y, y, 0.1) << first_octave;
      // A difference of Gaussians is named after the smaller of its two.
      EXPECT_NEAR(features.keypoints[0].scale, 5 / std::exp2(1.0 / 6), 0.25) << first_octave;
    }
  }
}

TEST_P(SiftTest, AnglesRunFromXTowardsY) {
  constexpr double kAngle = 1.0;
  const GreyImage image = PaintedImage(96, 96, [](double x, double y) {
    const double slope = ((x - 48) * std::cos(kAngle) + (y - 48) * std::sin(kAngle)) / 160;
    return 0.45 + slope + 0.1 * std::exp(-(std::pow(x - 48, 2) + std::pow(y - 48, 2)) / 32);
  });
  const Features features = Extract(image);
  ASSERT_FALSE(features.keypoints.empty());
  EXPECT_NEAR(features.keypoints[0].angle, kAngle, 0.05);
  EXPECT_EQ(Extract(image, {.upright = true}).keypoints[0].angle, 0);
}

TEST_P(SiftTest, DescriptorsFollowColmapsDefinition) {
  const GreyImage image = RenderedImage(240, 180);
  const Features features = Extract(image);
  std::vector<double> cosines;
  for (std::size_t i = 0; i < features.keypoints.size() && cosines.size() < 15; ++i) {
    const Keypoint& point = features.keypoints[i];
    if (point.scale > 3 || std::hypot(point.x - 120, point.y - 90) > 55) continue;
    cosines.push_back(Cosine(features.descriptors[i], PlainDescriptor(image, point)));
  }
  ASSERT_EQ(cosines.size(), 15);
  EXPECT_THAT(cosines, testing::Each(testing::Gt(0.98)));
}

TEST_P(SiftTest, AgreesWithThePlainBackEndUnderEveryOption) {
  const GreyImage image = RenderedImage(517, 333);
  for (const SiftOptions& options : std::initializer_list<SiftOptions>{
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
    ExpectPlainTwins(image, options);
  }
}

TEST_P(SiftTest, AgreesWithThePlainBackEndOnARealPhoto) {
  SKIP_WITHOUT_DATA();
  ExpectPlainTwins(RealPhoto(), {});
}

TEST_P(SiftTest, TurningAndShrinkingShiftNothing) { ExpectUnbiased(RenderedImage(800, 600), 417); }

TEST_P(SiftTest, TurningAndShrinkingARealPhotoShiftNothing) {
  SKIP_WITHOUT_DATA();
  ExpectUnbiased(RealPhoto(), 1600);
}

TEST_P(SiftTest, TheCapIsExactAndKeepsTheHighestRanks) {
  const GreyImage image = RenderedImage(400, 300);
  for (const bool upright : {false, true}) {
    const Features all = Extract(image, {.upright = upright});
    for (const int cap : {1, 2, 333}) {
      ASSERT_GT(all.keypoints.size(), cap);
      const Features head{{all.keypoints.begin(), all.keypoints.begin() + cap},
                          {all.descriptors.begin(), all.descriptors.begin() + cap}};
      EXPECT_TRUE(Extract(image, {.max_features = cap, .upright = upright}) == head) << cap;
    }
  }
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
  const Descriptor root = Extract(image).descriptors.at(0);
  const Descriptor l2 = Extract(image, {.normalization = Normalization::kL2}).descriptors.at(0);
  Descriptor rooted;
  std::ranges::transform(l2, rooted.begin(), [](int value) { return 10 * std::sqrt(value); });
  EXPECT_GT(Cosine(root, rooted), 0.999);
  for (const Descriptor& one : {root, l2}) {
    EXPECT_NEAR(std::sqrt(std::inner_product(one.begin(), one.end(), one.begin(), 0)), 512, 2);
  }
}

TEST_P(SiftTest, EveryPixelFormatAndPitchGivesTheSameFeatures) {
  const GreyImage image = RenderedImage(301, 200);
  const Features expected = Extract(image);
  for (const PixelFormat format :
       {PixelFormat::kGrey8, PixelFormat::kRgb8, PixelFormat::kGreyFloat, PixelFormat::kRgbFloat}) {
    const std::size_t pixel_bytes = BytesPerPixel(format);
    const std::size_t channel_bytes = pixel_bytes < sizeof(float) ? 1 : sizeof(float);
    const std::size_t pitch = image.width() * pixel_bytes + 13;
    std::vector<std::uint8_t> bytes(pitch * image.height(), 0xFF);
    for (int y = 0; y < image.height(); ++y) {
      for (std::size_t at = 0; at < image.width() * pixel_bytes; at += channel_bytes) {
        const std::uint8_t grey = image.Row(y)[at / pixel_bytes];
        const float as_float = grey / 255.0f;
        std::memcpy(&bytes[y * pitch + at],
                    channel_bytes == 1 ? static_cast<const void*>(&grey) : &as_float,
                    channel_bytes);
      }
    }
    const ImageView view{bytes.data(), image.width(), image.height(), pitch, format};
    EXPECT_GE(ShareWithTwin(expected, ExtractWith(GetParam(), view, {})), 0.99);
  }
}

TEST_P(SiftTest, FeaturesDoNotDependOnEarlierImagesOrThreads) {
  const GreyImage image = RenderedImage(333, 250);
  const Features expected = ExtractWith(GetParam(), image.View(), {}, 1);
  const auto extractor = MakeSiftExtractor({}, GetParam().device, 3, GetParam().set);
  Features features;
  for (const auto& [width, height] : {std::pair(640, 480), {333, 250}, {100, 700}, {1, 1}}) {
    extractor->Extract(RenderedImage(width, height, 1).View(), features);
    extractor->Extract(image.View(), features);
    EXPECT_TRUE(features == expected) << width;
  }
}

// The CPU divides an octave into strips, at places that a crop moves and that threads add to.
TEST_P(SiftTest, FeaturesShowNoSeams) {
  const GreyImage image = RenderedImage(900, 500);
  const SiftOptions options{.max_features = 100'000, .octaves = 2};
  const Features whole = ExtractWith(GetParam(), image.View(), options, 1);
  EXPECT_TRUE(ExtractWith(GetParam(), image.View(), options, 5) == whole);

  constexpr int kCut = 100;
  ImageView cropped = image.View();
  cropped.data = image.Row(0) + kCut;
  cropped.width -= kCut;
  const auto places_beyond = [](const Features& features, float left) {
    std::set<std::pair<float, float>> places;
    for (const Keypoint& point : features.keypoints) {
      if (point.x > left) places.emplace(point.y, point.scale);
    }
    return places;
  };
  const auto expected = places_beyond(whole, kCut + 40);
  EXPECT_GT(expected.size(), 1000);
  EXPECT_TRUE(places_beyond(ExtractWith(GetParam(), cropped, options, 1), 40) == expected);
}

TEST_P(SiftTest, RepeatedCallsAllocateNothing) {
  const auto extractor = MakeSiftExtractor({}, GetParam().device, 2, GetParam().set);
  const GreyImage busy = RenderedImage(400, 300);
  Features features;
  extractor->Extract(PaintedImage(400, 300, [](double, double) { return 0.5; }).View(), features);
  const std::size_t before = AllocationCount();
  extractor->Extract(busy.View(), features);
  EXPECT_EQ(AllocationCount(), before);
  EXPECT_GT(features.keypoints.size(), 500);
}

TEST_P(SiftTest, APatternWithMoreExtremaThanAnyPhotoLosesNone) {
  const GreyImage image = PaintedImage(640, 480, [](double x, double y) {
    constexpr double kWave = 2 * std::numbers::pi / 7.03;
    return 0.5 + 0.5 * std::sin(kWave * x) * std::sin(kWave * y);
  });
  const SiftOptions options{
      .max_features = 50000, .first_octave = 0, .initial_blur = 0.8, .upright = true};
  const auto count = static_cast<double>(Extract(image, options).keypoints.size());
  EXPECT_NEAR(count / (640 * 480 / std::pow(7.03 / 2, 2)), 1, 0.05);
}

TEST_P(SiftTest, TinyAndBlankImagesHaveNoFeatures) {
  for (const auto& [width, height] : {std::pair(1, 1), {2, 4000}, {9, 9}, {300, 200}}) {
    const GreyImage image = PaintedImage(width, height, [](double, double) { return 0.3; });
    EXPECT_TRUE(Extract(image) == Features{}) << width;
  }
}

TEST_P(SiftTest, RefusesBadViewsAndOptions) {
  const GreyImage image = RenderedImage(40, 30);
  ImageView view = image.View();
  view.format = PixelFormat::kRgb8;
  EXPECT_THAT(ErrorOf([&] { ExtractWith(GetParam(), view, {}); }), HasSubstr("pitch"));
  EXPECT_THAT(ErrorOf([&] { ExtractWith(GetParam(), {}, {}); }), HasSubstr("no pixels"));
  EXPECT_THAT(ErrorOf([&] { Extract(image, {.peak_threshold = NAN}); }),
              HasSubstr("peak-threshold"));
}

INSTANTIATE_TEST_SUITE_P(, SiftTest, testing::ValuesIn(AllBackEnds()), NameOf);

}  // namespace
}  // namespace tiepoint::test
