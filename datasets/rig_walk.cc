#include "datasets/rig_walk.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <random>

#include "datasets/scenes.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::datasets {
namespace {

using Eigen::Vector3d;

constexpr double kRigStep = 0.4;
constexpr double kRigSwayRadians = 0.12;

// Boards stand off the walls and hang from the ceiling, so that no camera sees only a plane.
World CorridorWithBoards(std::uint32_t seed, std::mt19937& random) {
  constexpr std::uint32_t kFirstBoardTexture = 0x80000000;
  constexpr std::uint32_t kBoardsPerRow = 40;
  World world = Corridor(seed);
  std::uniform_real_distribution within(-0.3, 0.3);
  const auto add = [&](const Vector3d& corner, const Vector3d& across, const Vector3d& up) {
    const auto number = static_cast<std::uint32_t>(world.size());
    world.push_back({corner, across, up, kFirstBoardTexture + 1000 * seed + number});
  };
  for (std::uint32_t i = 0; i < kBoardsPerRow; ++i) {
    const double y = 1.4 * i;
    for (const double x : {-2.4, 2.4})
      add({x, y, 1 + within(random)}, {within(random), 0.7, 0}, {0, 0, 1.1});
    add({-0.4 + within(random), y, 3.5}, {0, 0.6, within(random)}, {0.8, 0, 0});
  }
  return world;
}

}  // namespace

Capture RigWalk(const Camera& camera, int count, std::uint32_t seed) {
  std::mt19937 random(seed);
  const World world = CorridorWithBoards(seed, random);
  const auto mounted = [&](const Vector3d& centre, const Vector3d& gaze) {
    return Shot::LookingAt(camera, centre, centre + gaze);
  };
  const std::array mounts{mounted({-0.2, 0, 0}, {-1, 0.1, 0}),
                          mounted({0.2, 0.05, 0}, {1, 0.15, -0.05}),
                          mounted({0, -0.1, 0.15}, {0.05, 0.2, 1})};
  Capture capture{
      .shots = {},
      .render = [world](std::size_t /*index*/, const Shot& shot) { return Render(world, shot); },
      .rig_cameras = {"left", "right", "up"}};
  std::uniform_real_distribution within(-1.0, 1.0);
  for (int frame = 0; std::ssize(capture.shots) < count; ++frame) {
    const Vector3d sway{within(random), within(random), within(random)};
    const Vector3d offset{within(random), within(random), within(random)};
    const Eigen::AngleAxisd turn(kRigSwayRadians * sway.norm(), sway.normalized());
    const Vector3d centre = Vector3d(0, 3 + kRigStep * frame, 1.5) + 0.1 * offset;
    for (const Shot& mount : mounts)
      capture.shots.push_back(
          {camera, turn * mount.world_from_camera, centre + turn * mount.centre});
  }
  capture.shots.resize(count);
  return capture;
}

std::string RigConfigurationOf(const Capture& capture) {
  std::vector<std::string> cameras;
  const Shot& reference = capture.shots[0];
  for (std::size_t i = 0; i < std::min(capture.rig_cameras.size(), capture.shots.size()); ++i) {
    const auto& [camera, world_from_camera, centre] = capture.shots[i];
    const Eigen::Quaterniond turn(world_from_camera.transpose() * reference.world_from_camera);
    const Vector3d shift = world_from_camera.transpose() * (reference.centre - centre);
    const std::string pose = fmt::format(
        R"("cam_from_rig_rotation": [{}, {}, {}, {}], "cam_from_rig_translation": [{}, {}, {}])",
        turn.w(), turn.x(), turn.y(), turn.z(), shift.x(), shift.y(), shift.z());
    cameras.push_back(fmt::format(
        R"(  {{"image_prefix": "{}/", "camera_model_name": "{}", "camera_params": [{}], {}}})",
        capture.rig_cameras[i], Name(camera.model), fmt::join(camera.params, ", "),
        i == 0 ? R"("ref_sensor": true)" : pose));
  }
  return fmt::format("[{{\"cameras\": [\n{}\n]}}]\n", fmt::join(cameras, ",\n"));
}

}  // namespace tiepoint::datasets
