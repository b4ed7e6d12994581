#include "datasets/captures.h"

#include <array>
#include <cmath>
#include <memory>
#include <numbers>
#include <random>

#include "base/named.h"
#include "datasets/rig_walk.h"
#include "datasets/scenes.h"
#include "datasets/spherical_walk.h"
#include "datasets/terrain.h"
#include "datasets/turntable.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::datasets {
namespace {

using Eigen::AngleAxisd;
using Eigen::Vector3d;
using std::numbers::pi;

constexpr double kUsualFocalInWidths = 0.9;
constexpr double kWalkStepDegrees = 12;

// What every capture is made from.
struct CapturePlan {
  Camera CameraWithFocal(double focal_in_widths = kUsualFocalInWidths) const {
    return IdealCamera(CameraModel::kPinhole, width, width * 3 / 4, focal_in_widths * width);
  }

  double RandomWithin(double limit) {
    return std::uniform_real_distribution(-limit, limit)(random);
  }

  Vector3d RandomOffset(double limit) {
    return {RandomWithin(limit), RandomWithin(limit), RandomWithin(limit)};
  }

  int count;
  int width;
  std::uint32_t seed;
  std::mt19937 random;
};

Capture CaptureOf(World world, std::vector<Shot> shots) {
  return {std::move(shots), [world = std::move(world)](std::size_t /*index*/, const Shot& shot) {
            return Render(world, shot);
          }};
}

Capture WalkInHall(CapturePlan& plan) {
  return CaptureOf(Hall(plan.seed),
                   WalkAround(plan.CameraWithFocal(), plan.count, kWalkStepDegrees));
}

// The centres lie exactly on one line, at uneven steps, and the camera looks along it.
Capture WalkForwards(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const Vector3d centre(0.3, 30 * (i + plan.RandomWithin(0.3)) / plan.count, 1.7);
    const Vector3d target = centre + Vector3d::UnitY() + plan.RandomOffset(0.03);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Corridor(plan.seed), std::move(shots));
}

// No photo sees more than a small part of the loop, so only its closure stops the drift.
Capture WalkRoundLoop(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(2 * pi * i / plan.count, Vector3d::UnitZ());
    const Vector3d centre = turn * Vector3d(30, 0, 2) + plan.RandomOffset(0.05);
    const Vector3d target = centre + turn * Vector3d(-0.3, 1, 0) + plan.RandomOffset(0.03);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Ring(plan.seed), std::move(shots));
}

// The camera looks down from a jittered grid, at any heading and a little tilted.
Capture FlyOverTerrain(CapturePlan& plan, double relief_per_altitude) {
  const Camera camera = plan.CameraWithFocal();
  const double altitude = MeanFocal(camera);
  const double spacing = 0.235 * plan.width;
  const double margin = 1.3 * plan.width;
  const int row_length = static_cast<int>(std::ceil(std::sqrt(plan.count)));
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const auto [row, column] = std::div(i, row_length);
    const Vector3d centre(margin + spacing * column, margin + spacing * row, altitude);
    const Vector3d angles{plan.RandomWithin(pi), pi + plan.RandomWithin(0.12),
                          plan.RandomWithin(0.12)};
    const Eigen::Quaterniond turn = AngleAxisd(angles[0], Vector3d::UnitZ()) *
                                    AngleAxisd(angles[1], Vector3d::UnitX()) *
                                    AngleAxisd(angles[2], Vector3d::UnitY());
    shots.push_back({camera, turn.matrix(), centre + plan.RandomOffset(spacing / 4)});
  }
  const auto terrain =
      std::make_shared<const Terrain>(static_cast<int>(2 * margin + spacing * row_length),
                                      2.0 * plan.width, relief_per_altitude * altitude, plan.seed);
  return {std::move(shots),
          [terrain](std::size_t /*index*/, const Shot& shot) { return terrain->Render(shot); }};
}

// The field of view is under 10 degrees, so the photos show little perspective.
Capture CircleWithLongLens(CapturePlan& plan) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(i * kWalkStepDegrees * pi / 180, Vector3d::UnitZ());
    const Vector3d centre = turn * Vector3d(36, 0, 16) + plan.RandomOffset(2);
    const Vector3d target = Vector3d::UnitZ() + plan.RandomOffset(0.3);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(6), centre, target));
  }
  return CaptureOf(BlocksOnField(plan.seed), std::move(shots));
}

Capture WalkWithZoom(CapturePlan& plan) {
  Capture capture = WalkInHall(plan);
  for (Shot& shot : capture.shots)
    shot.camera = plan.CameraWithFocal(kUsualFocalInWidths * std::exp(plan.RandomWithin(0.45)));
  return capture;
}

// The first three fifths of the photos are of one hall, and the others of another.
Capture WalkInTwoHalls(CapturePlan& plan) {
  const std::size_t in_first = plan.count * 3 / 5;
  return {WalkInHall(plan).shots,
          [in_first, first = Hall(2 * plan.seed), second = Hall(2 * plan.seed + 1)](
              std::size_t index, const Shot& shot) {
            return Render(index < in_first ? first : second, shot);
          }};
}

// All the photos are taken from one spot.
Capture Panorama(CapturePlan& plan) {
  std::vector<Shot> shots;
  const Vector3d centre(4, -4, 2.4);
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(i * kWalkStepDegrees * pi / 180, Vector3d::UnitZ());
    const Vector3d target = centre + turn * Vector3d::UnitY() + plan.RandomOffset(0.05);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(Hall(plan.seed), std::move(shots));
}

// A house fills most of a photo, and one that looks between two houses sees a part of each.
Capture WalkPastHouses(CapturePlan& plan, bool has_garden_wall) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const Vector3d centre = Vector3d(42.0 * i / plan.count, -8, 1.7) + plan.RandomOffset(0.3);
    const Vector3d target = centre + Vector3d(0, 1, 0.1) + plan.RandomOffset(0.06);
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(), centre, target));
  }
  return CaptureOf(RowOfHouses(plan.seed, has_garden_wall), std::move(shots));
}

// From eye level the photos show little but the tower, and from higher up the ground too.
Capture WalkRoundTower(CapturePlan& plan, double height) {
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const AngleAxisd turn(2 * pi * i / plan.count, Vector3d::UnitZ());
    shots.push_back(Shot::LookingAt(plan.CameraWithFocal(),
                                    turn * Vector3d(11, 0, height) + plan.RandomOffset(0.3),
                                    Vector3d(0, 0, 3) + plan.RandomOffset(0.4)));
  }
  return CaptureOf(Tower(plan.seed), std::move(shots));
}

// The camera looks round the first room, backs out of it, goes along the corridor, and enters the
// second.
Capture WalkThroughTwoRooms(CapturePlan& plan) {
  // Each waypoint is x, y and the heading in radians, clockwise from the y axis.
  const auto waypoints = std::to_array<Vector3d>({{1.5, -1.5, -1.1},
                                                  {-1.5, -1.5, 0.6},
                                                  {0.0, -3.5, 0.0},
                                                  {0.0, -7.3, 0.3},
                                                  {4.0, -7.5, 0.5},
                                                  {8.0, -7.5, 0.4},
                                                  {10.0, -5.0, 0.0},
                                                  {11.5, -1.5, -0.8},
                                                  {8.5, -1.5, 0.8}});
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const double along = (waypoints.size() - 1.0) * i / plan.count;
    const auto last = static_cast<std::size_t>(along);
    const Vector3d at = waypoints[last] + (along - last) * (waypoints[last + 1] - waypoints[last]);
    const Vector3d centre = Vector3d(at.x(), at.y(), 1.6) + plan.RandomOffset(0.15);
    const Vector3d ahead(std::sin(at.z()), std::cos(at.z()), -0.1);
    shots.push_back(
        Shot::LookingAt(plan.CameraWithFocal(), centre, centre + ahead + plan.RandomOffset(0.05)));
  }
  return CaptureOf(TwoRooms(plan.seed), std::move(shots));
}

Capture TurnObject(CapturePlan& plan, int rings, double jitter_radians) {
  return Turntable({plan.CameraWithFocal(), plan.count, plan.seed, rings, jitter_radians});
}

struct NamedCapture {
  std::string_view name;
  Capture (*make)(CapturePlan&);
};

constexpr auto kCaptures = std::to_array<NamedCapture>({
    {"hall", WalkInHall},
    {"forwards", WalkForwards},
    {"loop", WalkRoundLoop},
    {"flat", [](CapturePlan& plan) { return FlyOverTerrain(plan, 0); }},
    {"relief", [](CapturePlan& plan) { return FlyOverTerrain(plan, 0.15); }},
    {"long-lens", CircleWithLongLens},
    {"zoom", WalkWithZoom},
    {"two-halls", WalkInTwoHalls},
    {"panorama", Panorama},
    {"turntable", [](CapturePlan& plan) { return TurnObject(plan, 1, 0); }},
    {"turntable-rings", [](CapturePlan& plan) { return TurnObject(plan, 3, 0.003); }},
    {"houses", [](CapturePlan& plan) { return WalkPastHouses(plan, /*has_garden_wall=*/true); }},
    {"bare-houses",
     [](CapturePlan& plan) { return WalkPastHouses(plan, /*has_garden_wall=*/false); }},
    {"tower", [](CapturePlan& plan) { return WalkRoundTower(plan, 7); }},
    {"bare-tower", [](CapturePlan& plan) { return WalkRoundTower(plan, 1.7); }},
    {"two-rooms", WalkThroughTwoRooms},
    {"rig",
     [](CapturePlan& plan) { return RigWalk(plan.CameraWithFocal(), plan.count, plan.seed); }},
    {"spherical",
     [](CapturePlan& plan) { return SphericalWalk(plan.count, plan.width, plan.seed); }},
});

}  // namespace

std::vector<std::string_view> CaptureNames() { return NamesOfTableRows(kCaptures); }

Capture MakeCapture(std::string_view name, int count, int width, std::uint32_t seed) {
  CapturePlan plan{count, width, seed, std::mt19937(seed)};
  return kCaptures.at(IndexOfChoice("scene", name, CaptureNames())).make(plan);
}

}  // namespace tiepoint::datasets
