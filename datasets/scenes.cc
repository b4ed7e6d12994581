#include "datasets/scenes.h"

#include <array>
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

// Adds a wall that stands on the line between two points of the ground.
void AddWall(const Eigen::Vector2d& from, const Eigen::Vector2d& to, double height,
             std::uint32_t seed, World& world) {
  world.push_back({{from.x(), from.y(), 0},
                   {to.x() - from.x(), to.y() - from.y(), 0},
                   {0, 0, height},
                   seed * kTexturesPerWorld + static_cast<std::uint32_t>(world.size())});
}

// Adds a copy of the panels from `first` up to `end`, with the same textures.
void AddCopy(std::size_t first, std::size_t end, const Eigen::Isometry3d& motion, World& world) {
  for (std::size_t i = first; i < end; ++i) {
    const auto [corner, across, up, texture] = world[i];
    world.push_back({motion * corner, motion.linear() * across, motion.linear() * up, texture});
  }
}

Eigen::Isometry3d ShiftAlongX(double distance) {
  return Eigen::Isometry3d(Eigen::Translation3d(distance, 0, 0));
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

World RowOfHouses(std::uint32_t seed, bool has_garden_wall) {
  World world = Field(seed);
  AddWall({-20, 4}, {60, 4}, 3, seed, world);
  if (has_garden_wall) AddWall({-20, -2}, {60, -2}, 1, seed, world);
  const std::size_t house = world.size();
  AddBox({0, 3, 0}, {8, 6, 7}, 0, seed, world);
  AddBox({-1.5, -0.4, 0}, {2.5, 0.8, 3}, 0, seed, world);
  const std::size_t end = world.size();
  for (int copy = 1; copy < 5; ++copy) AddCopy(house, end, ShiftAlongX(10 * copy), world);
  return world;
}

World Tower(std::uint32_t seed) {
  World world;
  AddBox({0, 0, 0}, {40, 40, 14}, 0, seed, world);
  const std::size_t side = world.size();
  AddWall({-3, -3}, {3, -3}, 14, seed, world);
  AddBox({0.8, -3.2, 0}, {2, 0.4, 4}, 0, seed, world);
  const std::size_t end = world.size();
  for (int copy = 1; copy < 4; ++copy) {
    const Eigen::AngleAxisd turn(copy * std::numbers::pi / 2, Vector3d::UnitZ());
    AddCopy(side, end, Eigen::Isometry3d(turn), world);
  }
  return world;
}

World TwoRooms(std::uint32_t seed) {
  constexpr double kHeight = 4;
  World world = Field(seed);
  AddWall({-6, -8}, {16, -8}, kHeight, seed, world);
  AddWall({-6, -8}, {-6, -4.1}, kHeight, seed, world);
  AddWall({16, -8}, {16, -4.1}, kHeight, seed, world);
  for (const auto& [from, to] : {std::pair(-6.0, -1.5), {1.5, 8.5}, {11.5, 16.0}})
    AddWall({from, -4.1}, {to, -4.1}, kHeight, seed, world);
  const std::size_t room = world.size();
  const auto corners = std::to_array<Eigen::Vector2d>(
      {{1.5, -4.0}, {4.0, -4.0}, {4.0, 4.0}, {-4.0, 4.0}, {-4.0, -4.0}, {-1.5, -4.0}});
  for (std::size_t i = 1; i < corners.size(); ++i)
    AddWall(corners[i - 1], corners[i], kHeight, seed, world);
  AddBox({-2.8, 2.9, 0}, {1.4, 1.2, 2.2}, 0.3, seed, world);
  AddBox({3.1, 1.0, 0}, {1.0, 2.0, 1.2}, 0, seed, world);
  AddCopy(room, world.size(), ShiftAlongX(10), world);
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
