// Triangulation works on bearings, and so for any lens. With a measurement's bearing v and the
// pseudo-inverse A of that bearing's derivative by the pixel, the reprojection error of the
// direction p is A p / (v . p), to first order. The rays' midpoint starts Gauss-Newton on that
// error. If some ray disagrees, MSAC on pairs of rays finds those that agree.

#include "multiview/alignment/triangulation.h"

#include <algorithm>
#include <limits>

#include "base/inline.h"
#include "base/openmp_for.h"
#include "multiview/adjustment/reprojection.h"

namespace tiepoint {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr int kTriangulationSteps = 2;
constexpr int kMaxPairsOfRaysTried = 16;
// The rays that a track's first point leaves over were not all matched with each other, so a
// further point needs this many.
constexpr std::size_t kMinRaysOfFurtherPoint = 3;
// A point this many baselines away stands for a point at infinity.
constexpr double kBaselinesToInfinity = 1e6;
constexpr std::size_t kTracksPerBatch = 256;

// A measurement as a half-line in the world.
struct MeasuredRay {
  double SquaredErrorOf(const Vector3d& point) const {
    const Vector3d offset = point - centre;
    const double depth = direction.dot(offset);
    return depth > 0 ? (error_by_offset * offset).squaredNorm() / (depth * depth)
                     : std::numeric_limits<double>::infinity();
  }

  Measurement measurement;
  Vector3d centre;
  Vector3d direction;
  // This is A, times the measurement's weight.
  Eigen::Matrix<double, 2, 3> error_by_offset;
};

MeasuredRay RayOf(const Measurement& measurement, const Lens& lens, const CameraPose& pose) {
  const Bearing bearing = lens.Unproject({measurement.x, measurement.y});
  Eigen::Matrix<double, 2, 3> by_pixel;
  by_pixel << bearing.derivative_by_x.transpose(), bearing.derivative_by_y.transpose();
  const Eigen::Matrix2d gram = by_pixel * by_pixel.transpose();
  return {measurement, pose.centre, pose.rotation.transpose() * bearing.ray,
          double{measurement.weight} * gram.inverse() * by_pixel * pose.rotation};
}

Vector3d MidpointOf(std::span<const MeasuredRay> rays) {
  Matrix3d normal = Matrix3d::Zero();
  Vector3d right_side = Vector3d::Zero();
  for (const MeasuredRay& ray : rays) {
    const Matrix3d across = Matrix3d::Identity() - ray.direction * ray.direction.transpose();
    normal += across;
    right_side += across * (ray.centre - rays[0].centre);
  }
  return rays[0].centre + normal.inverse() * right_side;
}

Vector3d IntersectionOf(std::span<const MeasuredRay> rays) {
  Vector3d point = MidpointOf(rays);
  for (int step = 0; step < kTriangulationSteps; ++step) {
    Matrix3d normal = Matrix3d::Zero();
    Vector3d gradient = Vector3d::Zero();
    for (const MeasuredRay& ray : rays) {
      const Vector3d offset = point - ray.centre;
      const double per_depth = 1 / ray.direction.dot(offset);
      const Eigen::Vector2d error = per_depth * (ray.error_by_offset * offset);
      const Eigen::Matrix<double, 2, 3> jacobian =
          per_depth * (ray.error_by_offset - error * ray.direction.transpose());
      normal += jacobian.transpose() * jacobian;
      gradient += jacobian.transpose() * error;
    }
    point -= normal.inverse() * gradient;
  }
  return point;
}

// Returns the midpoint of two rays with which the most others agree. Rays that lie far apart in the
// track are tried first, since they tend to have the most parallax.
Vector3d ConsensusPointOf(std::span<const MeasuredRay> rays, double max_squared_error) {
  const std::size_t stride = std::max<std::size_t>(1, 2 * rays.size() / kMaxPairsOfRaysTried);
  Vector3d best = Vector3d::Constant(std::numeric_limits<double>::quiet_NaN());
  double best_score = 0;
  int trials = 0;
  for (std::size_t gap = rays.size() / 2; gap > 0 && trials < kMaxPairsOfRaysTried; gap /= 2) {
    for (std::size_t i = 0; i < rays.size(); i += stride, ++trials) {
      const Vector3d point = MidpointOf(std::array{rays[i], rays[(i + gap) % rays.size()]});
      double score = 0;
      for (const MeasuredRay& ray : rays)
        score += std::max(0.0, max_squared_error - ray.SquaredErrorOf(point));
      if (score <= best_score) continue;
      best = point;
      best_score = score;
    }
  }
  return best;
}

// Tells whether any two cameras see the point from directions that differ enough. It looks for the
// direction furthest from the first, and then for the one furthest from that.
bool HasParallax(std::span<const MeasuredRay> rays, const Vector3d& point) {
  Vector3d reference = (point - rays[0].centre).normalized();
  for (int pass = 0; pass < 2; ++pass) {
    Vector3d furthest = reference;
    double largest = 0;
    for (const MeasuredRay& ray : rays) {
      const Vector3d direction = (point - ray.centre).normalized();
      const double squared_sine = direction.cross(reference).squaredNorm();
      if (squared_sine >= kMinParallaxRadians * kMinParallaxRadians) return true;
      if (squared_sine <= largest) continue;
      largest = squared_sine;
      furthest = direction;
    }
    reference = furthest;
  }
  return false;
}

// Returns a test of rays. It refers to `point`, and so follows that as it moves.
auto AgreesWith(const Vector3d& point, double max_squared_error) {
  return [&point, max_squared_error](const MeasuredRay& ray) {
    return ray.SquaredErrorOf(point) <= max_squared_error;
  };
}

// Moves the rays that agree on one point to the front, in their order, and returns their number.
std::size_t FindAgreeingRays(std::span<MeasuredRay> rays, double max_squared_error,
                             Vector3d& point) {
  const auto agrees = AgreesWith(point, max_squared_error);
  const auto move_agreeing_to_front = [&] {
    return rays.size() - std::ranges::stable_partition(rays, agrees).size();
  };
  point = IntersectionOf(rays);
  if (std::ranges::all_of(rays, agrees)) return rays.size();
  if (rays.size() == 2) return 0;
  point = ConsensusPointOf(rays, max_squared_error);
  const std::size_t count = move_agreeing_to_front();
  if (count < 2) return 0;
  point = IntersectionOf(rays.first(count));
  return move_agreeing_to_front();
}

// Returns a point at infinity on which all the rays agree, if there is one. Noise makes the rays of
// a distant point meet behind the cameras as often as in front, where they have no intersection.
std::optional<Vector3d> PointAtInfinityOf(std::span<const MeasuredRay> rays,
                                          double max_squared_error) {
  Vector3d direction = Vector3d::Zero();
  double baseline = 0;
  for (const MeasuredRay& ray : rays) {
    direction += ray.direction;
    baseline = std::max(baseline, (ray.centre - rays[0].centre).norm());
  }
  const Vector3d point = rays[0].centre + kBaselinesToInfinity * baseline * direction.normalized();
  const bool all_agree = std::ranges::all_of(rays, AgreesWith(point, max_squared_error));
  return all_agree ? std::optional(point) : std::nullopt;
}

void AddPointsOfTrack(std::uint32_t track, std::span<MeasuredRay> rays, double max_error,
                      DistantPoints distant_points, Triangulation& result) {
  const double max_squared_error = max_error * max_error;
  const bool keeps_distant_points = distant_points == DistantPoints::kKept;
  for (std::size_t needed = 2; rays.size() >= needed; needed = kMinRaysOfFurtherPoint) {
    Vector3d point;
    std::size_t count = FindAgreeingRays(rays, max_squared_error, point);
    if (keeps_distant_points && count < rays.size()) {
      if (const std::optional<Vector3d> distant = PointAtInfinityOf(rays, max_squared_error)) {
        point = *distant;
        count = rays.size();
      }
    }
    if (count < needed) return;
    if (keeps_distant_points || HasParallax(rays.first(count), point)) {
      MeasuredTracks& tracks = result.points.tracks;
      for (const MeasuredRay& ray : rays.first(count))
        tracks.measurements.push_back(ray.measurement);
      std::ranges::sort(std::span(tracks.measurements).last(count), {}, &Measurement::image);
      tracks.starts.push_back(static_cast<std::uint32_t>(tracks.measurements.size()));
      result.points.positions.push_back(point);
      result.source_tracks.push_back(track);
    }
    rays = rays.subspan(count);
  }
}

Triangulation Concatenate(std::span<const Triangulation> batches, int threads) {
  std::vector<std::size_t> first_points = {0};
  std::vector<std::uint32_t> first_measurements = {0};
  for (const Triangulation& batch : batches) {
    first_points.push_back(first_points.back() + batch.points.size());
    first_measurements.push_back(first_measurements.back() + batch.points.tracks.starts.back());
  }
  Triangulation all;
  all.source_tracks.resize(first_points.back());
  all.points.positions.resize(first_points.back());
  all.points.tracks.starts.resize(first_points.back() + 1);
  all.points.tracks.measurements.resize(first_measurements.back());
  OpenMpParallelFor(batches.size(), threads, [&](std::size_t b) {
    const MeasuredPoints& points = batches[b].points;
    std::ranges::copy(points.tracks.measurements,
                      all.points.tracks.measurements.begin() + first_measurements[b]);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::size_t point = first_points[b] + i;
      all.source_tracks[point] = batches[b].source_tracks[i];
      all.points.positions[point] = points.positions[i];
      all.points.tracks.starts[point + 1] = first_measurements[b] + points.tracks.starts[i + 1];
    }
  });
  return all;
}

}  // namespace

bool RaysDiverge(std::span<const Measurement> track, const Reconstruction& reconstruction,
                 std::span<const Lens> lenses) {
  std::optional<Vector3d> first;
  for (const Measurement& measurement : track) {
    if (!reconstruction.IsPlaced(measurement.image)) continue;
    const BundleImage& image = reconstruction.bundle.images[measurement.image];
    const Vector3d direction = image.pose.rotation.transpose() *
                               lenses[image.camera].Unproject({measurement.x, measurement.y}).ray;
    if (!first) {
      first = direction;
    } else if (first->cross(direction).norm() >= kMinParallaxRadians) {
      return true;
    }
  }
  return false;
}

Triangulation Triangulate(const MeasuredTracks& tracks, const Reconstruction& reconstruction,
                          double max_error, int threads, DistantPoints distant_points) {
  const Bundle& bundle = reconstruction.bundle;
  const std::vector<Lens> lenses = LensesOf(bundle.cameras);
  std::vector<Triangulation> batches(DivideRoundingUp(tracks.size(), kTracksPerBatch));
  OpenMpParallelFor(batches.size(), threads, [&](std::size_t batch) {
    Triangulation result;
    std::vector<MeasuredRay> rays;
    const std::size_t end = std::min(tracks.size(), (batch + 1) * kTracksPerBatch);
    for (std::size_t track = batch * kTracksPerBatch; track < end; ++track) {
      rays.clear();
      for (const Measurement& measurement : tracks[track]) {
        if (!reconstruction.IsPlaced(measurement.image)) continue;
        const BundleImage& image = bundle.images[measurement.image];
        rays.push_back(RayOf(measurement, lenses[image.camera], image.pose));
        if (!rays.back().direction.allFinite()) rays.pop_back();
      }
      AddPointsOfTrack(static_cast<std::uint32_t>(track), rays, max_error, distant_points, result);
    }
    batches[batch] = std::move(result);
  });
  return Concatenate(batches, threads);
}

}  // namespace tiepoint
