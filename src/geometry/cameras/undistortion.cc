// The view is a rectangle about the axis in the plane z = 1. Bisection finds how far it can reach
// along each axis, and then by how much it must shrink for its whole border to be in the photo.

#include "geometry/cameras/undistortion.h"

#include <algorithm>
#include <cmath>

#include "geometry/cameras/lens.h"

namespace tiepoint {
namespace {

using Eigen::Vector2d;

constexpr int kBisectionStepsOfUndistortion = 40;
constexpr int kSamplesPerHalfBorder = 32;
// A very wide view would otherwise be mostly enlarged edges.
constexpr double kMaxGrowthByUndistortion = 2;

// Returns the largest value from 0 to `limit` that passes a test which all smaller ones pass too.
template <class Test>
double LargestThatPasses(double limit, const Test& passes) {
  if (passes(limit)) return limit;
  double low = 0;
  for (int step = 0; step < kBisectionStepsOfUndistortion; ++step) {
    const double middle = (low + limit) / 2;
    if (passes(middle)) {
      low = middle;
    } else {
      limit = middle;
    }
  }
  return low;
}

class PhotoOutline {
 public:
  explicit PhotoOutline(const Camera& camera) : lens_(camera), size_(camera.width, camera.height) {}

  // Tells whether the photo shows a point of the plane, and its three mirror images.
  bool ShowsInAllQuadrants(const Vector2d& point) const {
    const Vector2d mirrored(-point.x(), point.y());
    return Shows(point) && Shows(-point) && Shows(mirrored) && Shows(-mirrored);
  }

  bool ShowsRectangle(const Vector2d& corner) const {
    for (int i = 0; i <= kSamplesPerHalfBorder; ++i) {
      const double share = static_cast<double>(i) / kSamplesPerHalfBorder;
      if (!ShowsInAllQuadrants({share * corner.x(), corner.y()}) ||
          !ShowsInAllQuadrants({corner.x(), share * corner.y()})) {
        return false;
      }
    }
    return true;
  }

 private:
  // Beyond the fold of the lens's polynomial, a point projects onto a pixel that shows another.
  bool Shows(const Vector2d& point) const {
    constexpr double kTolerance = 1e-6;
    const Eigen::Vector3d ray(point.x(), point.y(), 1);
    const Vector2d pixel = lens_.Project(ray);
    return pixel.minCoeff() >= -kTolerance && (pixel - size_).maxCoeff() <= kTolerance &&
           (lens_.Unproject(pixel).ray - ray.normalized()).norm() < kTolerance;
  }

  Lens lens_;
  Vector2d size_;
};

}  // namespace

std::optional<UndistortedCamera> Undistort(const Camera& camera, const UndistortionLimits& limits) {
  const PhotoOutline outline(camera);
  const double limit = std::tan(limits.max_field_of_view_radians / 2);
  Vector2d corner(
      LargestThatPasses(limit, [&](double x) { return outline.ShowsInAllQuadrants({x, 0}); }),
      LargestThatPasses(limit, [&](double y) { return outline.ShowsInAllQuadrants({0, y}); }));
  const bool is_cut = corner.maxCoeff() == limit;
  corner *=
      LargestThatPasses(1, [&](double share) { return outline.ShowsRectangle(share * corner); });

  const Vector2d focal = Lens(camera).Intrinsics().diagonal().head<2>();
  constexpr double kRoundingTolerancePx = 1e-3;
  const Vector2d size = (2 * corner.array() * focal.array() + kRoundingTolerancePx).floor();
  if (!(size.minCoeff() >= 1)) return std::nullopt;
  double max_side = kMaxGrowthByUndistortion * std::max(camera.width, camera.height);
  if (limits.max_side_px > 0) max_side = std::min<double>(max_side, limits.max_side_px);
  const Vector2d scaled = (size * std::min(1.0, max_side / size.maxCoeff())).array().round().max(1);
  const Vector2d scaled_focal = focal.cwiseProduct(scaled.cwiseQuotient(size));
  return UndistortedCamera{{CameraModel::kPinhole,
                            static_cast<int>(scaled.x()),
                            static_cast<int>(scaled.y()),
                            {scaled_focal.x(), scaled_focal.y(), scaled.x() / 2, scaled.y() / 2}},
                           is_cut};
}

}  // namespace tiepoint
