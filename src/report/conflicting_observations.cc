// A fold lays two copies of a thing on each other, and with them their different surroundings. Each
// image of a false pair then shows its own points where the other's should be (Heinly, Dunn and
// Frahm, 2014). Cells next to a shared point do not count, as the images agree there. Nor do points
// that the images see from very different directions, as those may be hidden or fail to match.

#include "report/conflicting_observations.h"

#include <Eigen/LU>
#include <algorithm>
#include <iterator>

#include "geometry/cameras/lens.h"

namespace tiepoint::report {
namespace {

// The grid has this many square cells along the image's long side, and an empty border.
constexpr int kCellsAlongLongSide = 16;
constexpr int kMinPointsOfOccupiedCell = 4;
// This keeps the two directions to a point within about 20 degrees.
constexpr double kMaxBaselinePerDistance = 0.35;

using CellCounts = Eigen::Array<int, kCellsAlongLongSide + 2, kCellsAlongLongSide + 2>;
using PointIndices = std::vector<std::uint32_t>;

Eigen::Vector3d PositionOf(const ModelPoints& points, std::uint32_t point) {
  return Eigen::Vector3d(points.positions[point].data());
}

CellCounts CountByCell(const ModelPoints& points, const PointIndices& chosen,
                       const Placement& image) {
  const Lens lens(image.camera);
  const Eigen::Array2d size(image.camera.width, image.camera.height);
  const bool is_spherical = IsSpherical(image.camera.model);
  CellCounts counts = CellCounts::Zero();
  for (const std::uint32_t point : chosen) {
    const Eigen::Vector3d ray = image.pose.InCameraFrame(PositionOf(points, point));
    if (!is_spherical && !(ray.z() > 0)) continue;
    const auto [pixel, derivative_by_ray] = lens.ProjectWithDerivatives(ray, {}, {});
    // Distortion folds some directions from outside the view into it, which shows as a mirroring.
    const Eigen::Matrix2d derivative = derivative_by_ray.leftCols<2>();
    const bool is_folded =
        !is_spherical && (derivative(0, 0) <= 0 || derivative.determinant() <= 0);
    if (is_folded || !(pixel.array() >= 0 && pixel.array() < size).all()) continue;
    const Eigen::Vector2i cell = (pixel * kCellsAlongLongSide / size.maxCoeff()).cast<int>();
    ++counts(cell.x() + 1, cell.y() + 1);
  }
  if (is_spherical) {
    // The border beyond the seam repeats the cells on its other side.
    counts.row(0) = counts.row(kCellsAlongLongSide);
    counts.row(kCellsAlongLongSide + 1) = counts.row(1);
  }
  return counts;
}

int CountConflictingCellsOfOneImage(const ModelPoints& points, ImageWithPoints image,
                                    ImageWithPoints other) {
  PointIndices foreign;
  std::ranges::set_difference(other.points, image.points, std::back_inserter(foreign));
  const Eigen::Vector3d& other_centre = other.placement.pose.centre;
  const double baseline = (image.placement.pose.centre - other_centre).norm();
  std::erase_if(foreign, [&](std::uint32_t point) {
    return baseline >= kMaxBaselinePerDistance * (PositionOf(points, point) - other_centre).norm();
  });
  if (foreign.empty()) return 0;
  PointIndices own;
  std::ranges::set_difference(image.points, other.points, std::back_inserter(own));
  PointIndices shared;
  std::ranges::set_intersection(image.points, other.points, std::back_inserter(shared));
  const CellCounts of_both =
      CountByCell(points, foreign, image.placement).min(CountByCell(points, own, image.placement));
  const CellCounts of_shared = CountByCell(points, shared, image.placement);
  int conflicting = 0;
  for (int x = 1; x <= kCellsAlongLongSide; ++x) {
    for (int y = 1; y <= kCellsAlongLongSide; ++y) {
      if (of_both(x, y) >= kMinPointsOfOccupiedCell &&
          of_shared.block<3, 3>(x - 1, y - 1).sum() == 0)
        ++conflicting;
    }
  }
  return conflicting;
}

}  // namespace

int CountConflictingCells(const ModelPoints& points, ImageWithPoints first,
                          ImageWithPoints second) {
  const int in_first = CountConflictingCellsOfOneImage(points, first, second);
  if (in_first == 0) return 0;
  return std::min(in_first, CountConflictingCellsOfOneImage(points, second, first));
}

}  // namespace tiepoint::report
