#include "datasets/terrain.h"

#include <cmath>
#include <numbers>
#include <utility>

#include "geometry/cameras/lens.h"

namespace tiepoint::datasets {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

// Rays are cast at the corners of cells this many pixels wide. The hills are so smooth that
// interpolating between those is right to a few hundredths of a pixel.
constexpr int kPixelsPerCell = 16;
constexpr int kMaxIntersectionSteps = 50;

}  // namespace

Terrain::Terrain(int side, double wavelength, double amplitude, std::uint32_t seed)
    : ground_(RenderGround(side, side, seed)), wavelength_(wavelength), amplitude_(amplitude) {}

double Terrain::HeightAt(const Vector2d& at) const {
  const Vector2d phase = 2 * std::numbers::pi / wavelength_ * at;
  return amplitude_ / 2 *
         (std::sin(phase.x() + 0.37 * phase.y()) + std::sin(0.71 * phase.y() - 0.43 * phase.x()));
}

// This fixed-point iteration converges, because the slopes are gentler than the rays.
Vector2d Terrain::Intersect(const Vector3d& origin, const Vector3d& direction) const {
  Vector2d at = origin.head<2>();
  for (int step = 0; step < kMaxIntersectionSteps; ++step) {
    const Vector2d next = origin.head<2>() + (HeightAt(at) - origin.z()) * direction.hnormalized();
    if ((std::exchange(at, next) - next).norm() < 1e-3) break;
  }
  return at;
}

GreyImage Terrain::Render(const Shot& shot) const {
  const Lens lens(shot.camera);
  GreyImage image(shot.camera.width, shot.camera.height);
  const auto cast_row = [&](int y) {
    std::vector<Vector2d> points;
    for (int x = 0; x < image.width() + kPixelsPerCell; x += kPixelsPerCell) {
      const Vector3d ray = lens.Unproject({x + 0.5, y + 0.5}).ray;
      points.push_back(Intersect(shot.centre, shot.world_from_camera * ray));
    }
    return points;
  };
  std::vector<Vector2d> above;
  std::vector<Vector2d> below = cast_row(0);
  for (int y = 0; y < image.height(); ++y) {
    if (y % kPixelsPerCell == 0) above = std::exchange(below, cast_row(y + kPixelsPerCell));
    const double down = static_cast<double>(y % kPixelsPerCell) / kPixelsPerCell;
    for (int cell = 0; cell * kPixelsPerCell < image.width(); ++cell) {
      Vector2d at = above[cell] + down * (below[cell] - above[cell]);
      const Vector2d end = above[cell + 1] + down * (below[cell + 1] - above[cell + 1]);
      const Vector2d step = (end - at) / kPixelsPerCell;
      const int end_x = std::min(image.width(), (cell + 1) * kPixelsPerCell);
      for (int x = cell * kPixelsPerCell; x < end_x; ++x, at += step)
        image.Row(y)[x] = GreyAt(ground_, at);
    }
  }
  return image;
}

}  // namespace tiepoint::datasets
