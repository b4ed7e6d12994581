#include "video/frame_choice.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "base/hash.h"
#include "video/frame_motion.h"
#include "video/sharpness.h"

namespace tiepoint::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;
using testing::SizeIs;

// The square root of the frames' area is 240 pixels, so a stride is a shift of 24 pixels.
constexpr int kWidth = 320;
constexpr int kHeight = 180;
constexpr double kPixelsPerTile = 9;

// Describes one frame of a camera that faces an endless wall of grey tiles, whose rows are offset
// at random.
struct Shot {
  double x = 0;
  double zoom = 1;
  int blur_px = 1;
  // The seed of the wall's pattern. Changing it makes a cut.
  int wall = 0;
  double contrast = 1;
  double seconds = 0;
};

double WallAt(int wall, double x, double y) {
  const auto row = static_cast<int>(std::floor(y / kPixelsPerTile));
  const auto column = static_cast<int>(std::floor((x + HashOf(wall, row) % 16) / kPixelsPerTile));
  return static_cast<double>(HashOf(wall, row, column) % 160) - 80;
}

GreyImage Render(const Shot& shot, unsigned noise_seed = 0) {
  std::minstd_rand noise(noise_seed + 1);
  GreyImage image(kWidth, kHeight);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      double sum = 0;
      for (int tap = 0; tap < shot.blur_px; ++tap) {
        const double across = x + tap - (kWidth + shot.blur_px) / 2.0;
        sum += WallAt(shot.wall, shot.x + across / shot.zoom, (y - kHeight / 2.0) / shot.zoom);
      }
      image.Row(y)[x] = 128 + shot.contrast * (sum / shot.blur_px + noise() % 7);
    }
  }
  return image;
}

// Returns the numbers of the frames that are chosen from `count` shots, by motion if `rate` is 0.
// It also checks that the chooser keeps only a few frames in memory.
std::vector<int> Choose(int count, const std::function<Shot(int)>& shot, double rate = 0) {
  std::vector<int> chosen;
  const ChosenFrameSink sink = [&](const SharedFrame& frame) { chosen.push_back(frame->number); };
  const auto chooser =
      rate > 0 ? MakeFixedRateFrameChooser(rate, sink) : MakeMotionFrameChooser(sink);
  std::vector<std::weak_ptr<VideoFrame>> held;
  for (int i = 0; i < count; ++i) {
    const auto frame = std::make_shared<VideoFrame>();
    frame->number = i;
    frame->seconds = shot(i).seconds;
    frame->luma = Render(shot(i), i);
    chooser->Add(std::make_shared<MeasuredFrame>(frame));
    std::erase_if(held, [](const auto& earlier) { return earlier.expired(); });
    EXPECT_LE(held.size(), 7);
    held.push_back(frame);
  }
  chooser->Finish();
  EXPECT_EQ(std::ranges::adjacent_find(chosen, std::greater_equal()), chosen.end());
  return chosen;
}

// Returns the distances between chosen frames, except the last, which may be short.
std::vector<int> Gaps(const std::vector<int>& chosen) {
  std::vector<int> gaps;
  for (std::size_t i = 1; i + 1 < chosen.size(); ++i) gaps.push_back(chosen[i] - chosen[i - 1]);
  return gaps;
}

TEST(FrameMotion, MeasuresAShiftWhateverTheExposure) {
  const CornerPyramid first(Render({}));
  for (const double pixels : {0, 3, -12, 30}) {
    const InterFrameMotion motion =
        first.MotionTo(CornerPyramid(Render({.x = pixels, .contrast = 0.5}, 1)));
    EXPECT_NEAR(motion.shift, std::abs(pixels) / 240, 0.005) << pixels;
    EXPECT_LT(motion.lost_corner_share, 0.25) << pixels;
  }
  EXPECT_GT(first.MotionTo(CornerPyramid(Render({.wall = 1}))).lost_corner_share, 0.5);
}

TEST(FrameMotion, TakesImagesOfAnyShape) {
  for (const auto& [width, height] : {std::pair{1, 1}, {2, 3}, {4000, 1}, {9, 4000}, {31, 17}}) {
    std::minstd_rand random(1);
    GreyImage image(width, height);
    std::generate_n(image.Row(0), image.size(), std::ref(random));
    const CornerPyramid pyramid(image);
    EXPECT_EQ(pyramid.MotionTo(pyramid).shift, 0);
    EXPECT_GE(Sharpness(image), 0);
  }
}

TEST(FrameMotion, SharpnessHoldsTheLargestDifferencesOfAVeryWideImage) {
  GreyImage chequers(70'000, 2);
  for (int y = 0; y < chequers.height(); ++y) {
    for (int x = 0; x < chequers.width(); ++x) chequers.Row(y)[x] = (x + y) % 2 * 255;
  }
  EXPECT_EQ(Sharpness(chequers), 255 * 255);
}

TEST(ChooseByMotion, SpansAPanInEvenSteps) {
  const auto chosen = Choose(60, [](int i) { return Shot{.x = 3.0 * i}; });
  EXPECT_THAT(Gaps(chosen), Each(AllOf(Ge(4), Le(8))));
  EXPECT_LE(chosen.front(), 4);
  EXPECT_GE(chosen.back(), 58);
}

TEST(ChooseByMotion, TakesEveryFrameOfAFastTurn) {
  EXPECT_THAT(Choose(8, [](int i) { return Shot{.x = 20.0 * i, .blur_px = 6}; }), SizeIs(8));
  EXPECT_THAT(Choose(8, [](int i) { return Shot{.x = 70.0 * i}; }), SizeIs(8));
}

TEST(ChooseByMotion, TakesBlurredFramesThatAloneBridgeATurn) {
  const auto chosen = Choose(14, [](int i) {
    return Shot{.x = 70.0 * std::clamp(i - 5, 0, 4), .blur_px = i > 5 && i < 9 ? 12 : 1};
  });
  EXPECT_THAT(chosen, testing::IsSupersetOf({6, 7, 8}));
}

TEST(ChooseByMotion, TakesOneFrameOfAStillOrShakingCamera) {
  EXPECT_THAT(Choose(30, [](int) { return Shot{}; }), SizeIs(1));
  EXPECT_THAT(Choose(30, [](int i) { return Shot{.x = 2 * std::sin(i)}; }), SizeIs(1));
}

TEST(ChooseByMotion, CountsForwardMotion) {
  const auto chosen = Choose(40, [](int i) { return Shot{.zoom = std::pow(1.02, i)}; });
  EXPECT_THAT(chosen, SizeIs(Ge(5)));
  EXPECT_THAT(Gaps(chosen), Each(AllOf(Ge(3), Le(10))));
}

TEST(ChooseByMotion, PrefersSharpFrames) {
  for (const int blur_px : {2, 9}) {
    auto chosen =
        Choose(42, [&](int i) { return Shot{.x = 2.0 * i, .blur_px = i % 4 == 1 ? 1 : blur_px}; });
    EXPECT_THAT(chosen, SizeIs(Ge(4)));
    for (const int number : chosen) EXPECT_EQ(number % 4, 1) << blur_px;
  }
}

TEST(ChooseByMotion, TakesBothSidesOfACut) {
  const auto chosen = Choose(20, [](int i) { return Shot{.x = 1.0 * i, .wall = i / 13}; });
  EXPECT_THAT(chosen, testing::IsSupersetOf({12, 13}));
}

TEST(ChooseByMotion, TakesABlankFrameOnlyIfThereIsNoOther) {
  const auto chosen =
      Choose(30, [](int i) { return Shot{.x = 5.0 * i, .contrast = i / 10 == 1 ? 1.0 : 0.0}; });
  EXPECT_THAT(chosen, AllOf(SizeIs(Ge(2)), Each(AllOf(Ge(10), Le(19)))));
  EXPECT_THAT(Choose(5, [](int) { return Shot{.contrast = 0}; }), SizeIs(1));
}

TEST(ChooseByRate, TakesTheSharpestOfEachIntervalOfTime) {
  const std::vector seconds{0.0, 0.1, 0.2, 0.6, 0.9, 3.0, 3.1, 3.5};
  const auto shot = [&](int i) { return Shot{.blur_px = 3 - i % 3, .seconds = seconds[i]}; };
  EXPECT_THAT(Choose(8, shot, 2), ElementsAre(2, 4, 5, 7));
  EXPECT_THAT(Choose(8, shot, 1000), SizeIs(8));
}

TEST(ChooseByRate, TakesEveryFrameAtTheClipsOwnRateDespiteRoundedTimes) {
  const auto shot = [](int i) { return Shot{.seconds = std::round(i / 0.03) / 1000}; };
  EXPECT_THAT(Choose(10, shot, 30), SizeIs(10));
}

}  // namespace
}  // namespace tiepoint::test
