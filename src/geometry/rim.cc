// Over a small region, whatever the lens, true matches (x1, y1, x2, y2) lie on a hyperplane: an
// affine epipolar geometry. So inliers can be followed outwards with no model of the distortion.

#include "geometry/rim.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace tiepoint {
namespace {

using Eigen::Matrix4d;
using Eigen::Vector4d;

constexpr double kRim = 0.65;  // Of the way from the centre to a corner.
constexpr int kLeastLost = 4;
constexpr int kNeighbours = 12;
constexpr double kMostDeviations = 4;
constexpr int kMostPasses = 4;

double HalfDiagonal(const Camera& camera) { return std::hypot(camera.width, camera.height) / 2; }

struct Place {
  Vector4d point;  // In the pixels that errors are counted in.
  double radius;   // Of the outer end, as a share of the way to a corner.
};

std::vector<Place> PlacesOf(const View& first, const View& second, std::span<const Match> matches) {
  const auto from_centre = [](const View& view, std::uint32_t index) {
    return Eigen::Vector2d(view.keypoints[index].x - view.camera->width / 2.0,
                           view.keypoints[index].y - view.camera->height / 2.0);
  };
  const double first_corner = HalfDiagonal(*first.camera);
  const double second_corner = HalfDiagonal(*second.camera);
  std::vector<Place> places(matches.size());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Eigen::Vector2d a = from_centre(first, matches[i].first);
    const Eigen::Vector2d b = from_centre(second, matches[i].second);
    places[i].point << a / first.pixel_size, b / second.pixel_size;
    places[i].radius = std::max(a.norm() / first_corner, b.norm() / second_corner);
  }
  return places;
}

// Whether clearly more matches were rejected at the rim than further in.
bool RimIsLost(std::span<const Place> places, const std::vector<bool>& accepted) {
  std::array<double, 2> total{};
  std::array<double, 2> lost{};
  for (std::size_t i = 0; i < places.size(); ++i) {
    const std::size_t zone = places[i].radius > kRim ? 1 : 0;
    total[zone] += 1;
    lost[zone] += accepted[i] ? 0 : 1;
  }
  return lost[1] >= kLeastLost && lost[1] / total[1] > 0.02 + 2 * lost[0] / (total[0] + 1);
}

// By its Mahalanobis distance from the nearest inliers, whose spread is thin across the hyperplane.
bool Continues(const Vector4d& point, std::span<const Place> places, const Indices& inliers,
               double max_error) {
  std::vector<std::pair<double, int>> nearest;
  nearest.reserve(inliers.size());
  for (const int index : inliers)
    nearest.emplace_back((places[index].point - point).squaredNorm(), index);
  std::ranges::partial_sort(nearest, nearest.begin() + kNeighbours);
  Eigen::Matrix<double, 4, kNeighbours> around;
  for (int i = 0; i < kNeighbours; ++i) around.col(i) = places[nearest[i].second].point;
  const Vector4d mean = around.rowwise().mean();
  around.colwise() -= mean;
  const Matrix4d spread = around.lazyProduct(around.transpose()) / kNeighbours +
                          std::pow(max_error / kMostDeviations, 2) * Matrix4d::Identity();
  return (point - mean).dot(spread.inverse() * (point - mean)) < kMostDeviations * kMostDeviations;
}

}  // namespace

void RecoverRim(const View& first, const View& second, std::span<const Match> matches,
                int pool_size, double max_error, TwoViewFit& fit) {
  Indices& inliers = fit.inliers;
  if ((first.lens_given && second.lens_given) || inliers.size() < kNeighbours) return;
  const std::vector<Place> places = PlacesOf(first, second, matches);
  std::vector<bool> accepted(matches.size());
  for (const int index : inliers) accepted[index] = true;
  if (fit.fits_closely && !RimIsLost(std::span(places).first(pool_size), accepted)) return;

  Indices waiting;
  for (int i = 0; i < std::ssize(places); ++i) {
    if (!accepted[i] && places[i].point.allFinite()) waiting.push_back(i);
  }
  std::ranges::stable_sort(waiting, {}, [&](int index) { return places[index].radius; });
  for (int pass = 0; pass < kMostPasses; ++pass) {
    Indices still_waiting;
    for (const int index : waiting) {
      (Continues(places[index].point, places, inliers, max_error) ? inliers : still_waiting)
          .push_back(index);
    }
    if (still_waiting.size() == waiting.size()) break;
    waiting = std::move(still_waiting);
  }
  std::ranges::sort(inliers);
}

}  // namespace tiepoint
