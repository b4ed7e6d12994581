#include "video/zoom_finder.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/hash.h"

namespace tiepoint::test {
namespace {

// A camera in a corridor of 2 by 2 units that is lined with grey tiles, and closed by a wall.
struct CorridorShot {
  double forward = 0;
  double sideways = 0;
  double zoom = 1;
  double wall_distance = 9;
};

double GreyOfCorridor(const CorridorShot& shot, double x, double y) {
  constexpr double kTilesPerUnit = 6;
  const double to_side = (std::copysign(1, x) - shot.sideways) / x;
  const double to_floor = 1 / std::abs(y);
  const double depth = std::min({to_side, to_floor, shot.wall_distance - shot.forward});
  // The tiles are offset, so that no surface lies on a border between them.
  const auto tile = [](double at) { return std::lround(kTilesPerUnit * at + 0.25); };
  return static_cast<double>(40 + HashOf(tile(shot.sideways + depth * x), tile(depth * y),
                                         tile((shot.forward + depth) / 2)) %
                                      170);
}

GreyImage RenderCorridor(const CorridorShot& shot) {
  GreyImage image(240, 180);
  const double focal_px = 200 * shot.zoom;
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      double sum = 0;
      for (const auto& [right, down] :
           {std::pair(0.125, 0.375), {0.375, 0.875}, {0.625, 0.125}, {0.875, 0.625}})
        sum += GreyOfCorridor(shot, (x + right - 120) / focal_px, (y + down - 90) / focal_px);
      image.Row(y)[x] = static_cast<std::uint8_t>(sum / 4);
    }
  }
  return image;
}

// Returns the frames at which a new camera starts, in a clip of 15 frames a second.
std::set<std::size_t> FirstFramesOfCameras(int count,
                                           const std::function<CorridorShot(int)>& shot) {
  ZoomFinder finder;
  for (int i = 0; i < count; ++i) {
    const auto frame = std::make_shared<VideoFrame>();
    frame->number = i;
    frame->seconds = i / 15.0;
    frame->luma = RenderCorridor(shot(i));
    finder.Add(std::make_shared<MeasuredFrame>(frame));
  }
  finder.Finish();
  std::set<std::size_t> firsts;
  for (int i = 0; i < count; ++i) firsts.insert(finder.FirstFrameAtZoomOf(i));
  return firsts;
}

// Returns a zoom that grows by 5% in each of the frames 9 to 16.
double GradualZoomAt(int frame) { return std::pow(1.05, std::clamp(frame - 8, 0, 8)); }

TEST(ZoomFinder, AWalkIsNoZoomEvenFromRestOrUpToAWall) {
  using testing::ElementsAre;
  EXPECT_THAT(
      FirstFramesOfCameras(24, [](int i) { return CorridorShot{0.08 * std::max(0, i - 6)}; }),
      ElementsAre(0));
  EXPECT_THAT(
      FirstFramesOfCameras(
          36, [](int i) { return CorridorShot{.forward = 0.06 * i, .wall_distance = 3.2}; }),
      ElementsAre(0));
}

TEST(ZoomFinder, AChangeOfLensStartsOneCamera) {
  const auto shot = [](int i) {
    return CorridorShot{
        .forward = 0.03 * i, .zoom = i >= 5 && i < 11 ? 2 : 1.0, .wall_distance = 5};
  };
  EXPECT_THAT(FirstFramesOfCameras(16, shot), testing::ElementsAre(0, 5, 11));
}

TEST(ZoomFinder, EachFrameOfAGradualZoomHasItsOwnCameraAtRestAndOnTheMove) {
  for (const double speed : {0.0, 0.05}) {
    const std::set<std::size_t> firsts = FirstFramesOfCameras(26, [&](int i) {
      return CorridorShot{speed * i, 0.4 * speed * (i - 13), GradualZoomAt(i), 5};
    });
    EXPECT_THAT(firsts, testing::IsSupersetOf({0, 10, 11, 12, 13, 14, 15, 16})) << speed;
    EXPECT_THAT(firsts,
                testing::Each(testing::AnyOf(0, testing::AllOf(testing::Ge(6), testing::Le(18)))));
  }
}

}  // namespace
}  // namespace tiepoint::test
