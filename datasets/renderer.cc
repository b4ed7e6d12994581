#include "datasets/renderer.h"

#include <algorithm>
#include <cmath>

#include "geometry/lens.h"

namespace tiepoint::datasets {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

constexpr double kSky = 0.8;

struct Hit {
  const Panel* panel;
  double distance;
  Vector2d on_panel;  // In world units from the corner.
};

std::optional<Hit> Cast(const World& world, const Vector3d& origin, const Vector3d& direction) {
  std::optional<Hit> nearest;
  for (const Panel& panel : world) {
    const Vector3d normal = panel.across.cross(panel.up);
    const double distance = (panel.corner - origin).dot(normal) / direction.dot(normal);
    if (!(distance > 0) || (nearest && distance >= nearest->distance)) continue;
    const Vector3d offset = origin + distance * direction - panel.corner;
    const double a = offset.dot(panel.across) / panel.across.squaredNorm();
    const double b = offset.dot(panel.up) / panel.up.squaredNorm();
    if (a >= 0 && a <= 1 && b >= 0 && b <= 1) {
      nearest = {&panel, distance, {a * panel.across.norm(), b * panel.up.norm()}};
    }
  }
  return nearest;
}

// From -1 to 1.
double LatticeValue(std::uint32_t x, std::uint32_t y, std::uint32_t seed) {
  std::uint32_t bits = (x * 0x9E3779B1) ^ (y * 0x85EBCA77) ^ (seed * 0xC2B2AE3D);
  bits = (bits ^ bits >> 15) * 0x2C1B3C6D;
  bits = (bits ^ bits >> 12) * 0x297A2D39;
  return (bits ^ bits >> 15) / 2147483648.0 - 1;
}

double Noise(const Vector2d& at, std::uint32_t seed) {
  const Vector2d cell = at.array().floor();
  const Eigen::Array2d part = at - cell;
  const Eigen::Array2d eased = part * part * (3 - 2 * part);
  const auto x = static_cast<std::uint32_t>(static_cast<std::int64_t>(cell.x()));
  const auto y = static_cast<std::uint32_t>(static_cast<std::int64_t>(cell.y()));
  const auto along = [&](std::uint32_t row) {
    return std::lerp(LatticeValue(x, row, seed), LatticeValue(x + 1, row, seed), eased.x());
  };
  return std::lerp(along(y), along(y + 1), eased.y());
}

// Octaves of noise, each turned against the last. Those finer than a pixel fade out, not to alias.
double Texture(Vector2d at, std::uint32_t texture, double footprint) {
  constexpr int kOctaves = 8;
  double value = 0.5;
  double cell = 1;
  for (int octave = 0; octave < kOctaves && cell > footprint; ++octave, cell /= 2) {
    value += 0.15 * std::min(1.0, cell / footprint - 1) * Noise(at, texture * kOctaves + octave);
    at = Vector2d(1.6 * at.x() - 1.2 * at.y(), 1.2 * at.x() + 1.6 * at.y());
  }
  return value;
}

double Shade(const World& world, const Shot& shot, const Bearing& bearing) {
  const Vector3d direction = shot.world_from_camera * bearing.ray;
  const std::optional<Hit> hit = Cast(world, shot.centre, direction);
  if (!hit) return kSky;
  const double facing =
      std::abs(direction.dot(hit->panel->across.cross(hit->panel->up).normalized()));
  const double pixel_angle = std::max(bearing.per_x.norm(), bearing.per_y.norm());
  return Texture(hit->on_panel, hit->panel->texture, hit->distance * pixel_angle / facing);
}

}  // namespace

Shot Shot::LookingAt(const Camera& camera, const Vector3d& centre, const Vector3d& target) {
  const Vector3d ahead = (target - centre).normalized();
  const Vector3d level = ahead.cross(Vector3d::UnitZ());
  const Vector3d right = level.isZero() ? Vector3d::UnitX() : level.normalized();
  Shot shot{camera, {}, centre};
  shot.world_from_camera << right, ahead.cross(right), ahead;
  return shot;
}

Vector2d Shot::Project(const Vector3d& point) const {
  return Lens(camera).Project(world_from_camera.transpose() * (point - centre));
}

GreyImage Render(const World& world, const Shot& shot) {
  const Lens lens(shot.camera);
  GreyImage image(shot.camera.width, shot.camera.height);
#pragma omp parallel for schedule(dynamic, 8)
  for (int y = 0; y < image.height(); ++y) {
    for (int x = 0; x < image.width(); ++x) {
      const double shade = Shade(world, shot, lens.Unproject({x + 0.5, y + 0.5}));
      image.Row(y)[x] = static_cast<std::uint8_t>(std::lround(255 * std::clamp(shade, 0.0, 1.0)));
    }
  }
  return image;
}

std::optional<Vector3d> PointSeenAt(const World& world, const Shot& shot, const Vector2d& pixel) {
  const Vector3d direction = shot.world_from_camera * Lens(shot.camera).Unproject(pixel).ray;
  const std::optional<Hit> hit = Cast(world, shot.centre, direction);
  if (!hit) return std::nullopt;
  return shot.centre + hit->distance * direction;
}

}  // namespace tiepoint::datasets
