#include "support/moving_block.h"

#include <numbers>

#include "geometry/cameras/camera_model.h"

namespace tiepoint::test {

datasets::World WallWithBlock(const BlockPose& pose) {
  using Eigen::Vector3d;
  datasets::World world{{{-20, 4, -20}, {40, 0, 0}, {0, 0, 40}, 1}};
  for (std::uint32_t side = 0; side < 4; ++side) {
    const Eigen::AngleAxisd turn((pose.turn_degrees + 90 * side) * std::numbers::pi / 180,
                                 Vector3d::UnitZ());
    world.push_back({Vector3d(pose.x, pose.y, 0) + turn * Vector3d(-1, -1, -1.3),
                     turn * Vector3d(2, 0, 0),
                     {0, 0, 2.6},
                     2 + side});
  }
  return world;
}

datasets::Shot ShotOfWall() {
  return datasets::Shot::LookingAt(IdealCamera(CameraModel::kPinhole, 320, 240, 300), {0, -7.5, 1},
                                   {0, 0, 0});
}

}  // namespace tiepoint::test
