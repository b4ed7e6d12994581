#pragma once

// A ray caster for scenes of textured rectangles, through any camera model. It gives tests the
// truth.

#include <Eigen/Geometry>
#include <optional>
#include <vector>

#include "image/photo.h"
#include "tiepoint/camera.h"

namespace tiepoint::datasets {

// The points corner + a * across + b * up, for a and b from 0 to 1. The sides are perpendicular.
struct Panel {
  Eigen::Vector3d corner;
  Eigen::Vector3d across;
  Eigen::Vector3d up;
  std::uint32_t texture;  // Any number; different ones look unrelated.
};

using World = std::vector<Panel>;

struct Shot {
  Camera camera;
  Eigen::Matrix3d world_from_camera;  // The camera's x points right, y down and z ahead.
  Eigen::Vector3d centre;

  // Upright: the world's z is up.
  static Shot LookingAt(const Camera& camera, const Eigen::Vector3d& centre,
                        const Eigen::Vector3d& target);

  Eigen::Vector2d Project(const Eigen::Vector3d& point) const;
};

GreyImage Render(const World& world, const Shot& shot);

// The surface that a pixel shows, if any.
std::optional<Eigen::Vector3d> PointSeenAt(const World& world, const Shot& shot,
                                           const Eigen::Vector2d& pixel);

}  // namespace tiepoint::datasets
