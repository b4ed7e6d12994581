#include "datasets/turntable.h"

#include <numbers>
#include <random>

#include "datasets/scenes.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::datasets {
namespace {

using Eigen::AngleAxisd;
using Eigen::Vector3d;

// The object is about half the picture wide from this far, times the focal length in widths.
constexpr double kTurntableDistancePerFocal = 10;
constexpr double kLowestRingRadians = 0.3;
constexpr double kRadiansBetweenRings = 0.25;

// Returns the hall's three blocks without the hall, whose six faces come first.
World TurntableObject(std::uint32_t seed) {
  const World hall = Hall(seed);
  return {hall.begin() + 6, hall.end()};
}

// Returns the floor and the wall behind the object, turned about the turntable's axis.
World RoomOfTurntable(const AngleAxisd& turn, std::uint32_t seed) {
  constexpr std::uint32_t kFirstRoomTexture = 0x80000000;
  const Vector3d across = turn * Vector3d(80, 0, 0);
  const Vector3d corner = turn * Vector3d(-40, 5, -0.1);
  return {{corner, across, turn * Vector3d(0, -40, 0), kFirstRoomTexture + 2 * seed},
          {corner, across, {0, 0, 40}, kFirstRoomTexture + 2 * seed + 1}};
}

}  // namespace

Capture Turntable(const TurntablePlan& plan) {
  std::mt19937 random(plan.seed);
  std::uniform_real_distribution jitter(-plan.jitter_radians, plan.jitter_radians);
  const int per_ring = (plan.count + plan.rings - 1) / plan.rings;
  const double distance = kTurntableDistancePerFocal * MeanFocal(plan.camera) / plan.camera.width;
  const Vector3d target(0.4, 0, 1);
  std::vector<AngleAxisd> turns;
  std::vector<Shot> shots;
  for (int i = 0; i < plan.count; ++i) {
    const auto [ring, step] = std::div(i, per_ring);
    const AngleAxisd& turn =
        turns.emplace_back(2 * std::numbers::pi * step / per_ring, Vector3d::UnitZ());
    const double elevation = kLowestRingRadians + ring * kRadiansBetweenRings;
    const Vector3d centre = distance * Vector3d(0, -std::cos(elevation), std::sin(elevation));
    Shot& shot =
        shots.emplace_back(Shot::LookingAt(plan.camera, turn * (target + centre), turn * target));
    for (int axis = 0; axis < 3; ++axis)
      shot.world_from_camera *= AngleAxisd(jitter(random), Vector3d::Unit(axis)).matrix();
  }
  return {std::move(shots), [turns, seed = plan.seed](std::size_t index, const Shot& shot) {
            World world = TurntableObject(seed);
            for (const Panel& panel : RoomOfTurntable(turns[index], seed)) world.push_back(panel);
            return Render(world, shot);
          }};
}

}  // namespace tiepoint::datasets
