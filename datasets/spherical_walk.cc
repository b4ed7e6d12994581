#include "datasets/spherical_walk.h"

#include <cmath>
#include <numbers>

#include "datasets/scenes.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint::datasets {
namespace {

using Eigen::AngleAxisd;
using Eigen::Vector3d;
using std::numbers::pi;

constexpr std::uint32_t kTextureOfOperator = 999;

// `along` runs from 0 to 1 over the walk.
Shot ShotOfSphericalWalk(const Camera& camera, double along) {
  const Vector3d centre =
      AngleAxisd(pi * along, Vector3d::UnitZ()) *
      Vector3d(5 + 0.4 * std::sin(9 * along), 0, 2 + 0.2 * std::sin(14 * along));
  const Vector3d ahead = AngleAxisd(-1.5 * pi * along, Vector3d::UnitZ()) * Vector3d::UnitY();
  Shot shot = Shot::LookingAt(camera, centre, centre + ahead);
  shot.world_from_camera *= (AngleAxisd(0.08 * std::sin(17 * along), Vector3d::UnitX()) *
                             AngleAxisd(0.08 * std::sin(11 * along), Vector3d::UnitZ()))
                                .matrix();
  return shot;
}

// The operator is a board below and behind the camera, and so lies across the seam. It is larger
// than a person, so that its texture has many features.
Panel OperatorOf(const Shot& shot) {
  const Eigen::Matrix3d& axes = shot.world_from_camera;
  return {shot.centre + axes * Vector3d(-0.6, 1.6, -0.7), axes * Vector3d(1.2, 0, 0),
          axes * Vector3d(0, -1, -0.4), kTextureOfOperator};
}

}  // namespace

Capture SphericalWalk(int count, int width, std::uint32_t seed) {
  const Camera camera = PriorCamera(CameraModel::kEquirectangular, width, width / 2, std::nullopt);
  std::vector<Shot> shots;
  shots.reserve(count);
  for (int i = 0; i < count; ++i)
    shots.push_back(ShotOfSphericalWalk(camera, static_cast<double>(i) / count));
  return {std::move(shots), [hall = Hall(seed)](std::size_t /*index*/, const Shot& shot) {
            World world = hall;
            world.push_back(OperatorOf(shot));
            return Render(world, shot);
          }};
}

}  // namespace tiepoint::datasets
