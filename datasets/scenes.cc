#include "datasets/scenes.h"

#include <cmath>
#include <numbers>

namespace tiepoint::datasets {
namespace {

using Eigen::Vector3d;

constexpr std::uint32_t kTexturesPerWorld = 1000;

// Adds the six faces of a box that stands on `base_centre`, turned about the vertical.
void AddBox(const Vector3d& base_centre, const Vector3d& size, double yaw_radians,
            std::uint32_t seed, World& world) {
  const Eigen::Matrix3d sides =
      Eigen::AngleAxisd(yaw_radians, Vector3d::UnitZ()) * size.asDiagonal();
  const Vector3d corner = base_centre - (sides.col(0) + sides.col(1)) / 2;
  for (int face = 0; face < 6; ++face) {
    const int axis = face / 2;
    world.push_back({corner + face % 2 * sides.col(axis), sides.col((axis + 1) % 3),
                     sides.col((axis + 2) % 3),
                     seed * kTexturesPerWorld + static_cast<std::uint32_t>(world.size())});
  }
}

void AddBlocks(std::uint32_t seed, World& world) {
  AddBox({0.2, 0.3, 0}, {1.6, 1.4, 2.8}, 0.4, seed, world);
  AddBox({-1.9, -0.9, 0}, {1.5, 1.2, 1.3}, 1.0, seed, world);
  AddBox({1.9, -1.2, 0}, {1.2, 1.6, 1.8}, -0.3, seed, world);
}

}  // namespace

World Hall(std::uint32_t seed) {
  World world;
  AddBox({0, 0, 0}, {16, 16, 7}, 0, seed, world);
  AddBlocks(seed, world);
  return world;
}

World Field(std::uint32_t seed) {
  return {{{-100, -100, 0}, {200, 0, 0}, {0, 200, 0}, seed * kTexturesPerWorld}};
}

World Corridor(std::uint32_t seed) {
  World world;
  AddBox({0, 29, 0}, {6, 60, 4}, 0, seed, world);
  return world;
}

World Ring(std::uint32_t seed) {
  World world;
  AddBox({0, 0, 0}, {64, 64, 5}, 0, seed, world);
  AddBox({0, 0, -1}, {39, 39, 7}, 0, seed, world);
  return world;
}

World BlocksOnField(std::uint32_t seed) {
  World world = Field(seed);
  AddBlocks(seed, world);
  return world;
}

std::vector<Shot> WalkAround(const Camera& camera, int count, double step_degrees) {
  std::vector<Shot> shots;
  for (int i = 0; i < count; ++i) {
    const double angle = i * step_degrees * std::numbers::pi / 180;
    const double radius = 6 + 0.5 * std::sin(1.3 * i);
    shots.push_back(Shot::LookingAt(
        camera,
        {radius * std::sin(angle), -radius * std::cos(angle), 2.4 + 0.5 * std::cos(1.7 * i)},
        {0.6 * std::sin(2.1 * i), 0.6 * std::cos(0.9 * i), 1.3 + 0.4 * std::sin(2.7 * i)}));
  }
  return shots;
}

}  // namespace tiepoint::datasets
