// Over a small region, whatever the lens, true matches (x1, y1, x2, y2) lie on a hyperplane: an
// affine epipolar geometry. So inliers can be followed outwards with no model of the distortion.
//
// A rejected match p is compared with its nearest inliers in those four dimensions, which have a
// mean m and a covariance C. It becomes an inlier if (p - m)' (C + s^2 I)^-1 (p - m) < k^2, where k
// is `max_sigmas` and s is max_error / k. C is thin across the hyperplane, so the test allows about
// `max_error` in that direction, and much more along the others. Neighbours that are more than
// `max_error` thick include false ones, and would admit ever more of those, so they admit none.

#include "geometry/verification/rim.h"

#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/cpu.h"
#include "base/inline.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

using Eigen::Matrix4d;
using Eigen::Vector4d;

constexpr int kNearestInlierCount = VerifierTuning::RimInlierRecovery::kNeighbours;

// A spherical photo has no rim, so all of it counts as its centre.
double InverseSquaredHalfDiagonal(const Camera& camera) {
  if (IsSpherical(camera.model)) return 0;
  return 4 / Eigen::Vector2d(camera.width, camera.height).squaredNorm();
}

Eigen::Vector2d OffsetFromCentre(const View& view, std::uint32_t index) {
  return {view.keypoints[index].x - view.camera->width / 2.0,
          view.keypoints[index].y - view.camera->height / 2.0};
}

// Returns each match as a point (x1, y1, x2, y2), measured from the centres of the images.
std::vector<Vector4d> CoordinatesOf(const View& first, const View& second,
                                    std::span<const Match> matches) {
  std::vector<Vector4d> points(matches.size());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    points[i].head<2>() = OffsetFromCentre(first, matches[i].first) / first.pixel_size;
    points[i].tail<2>() = OffsetFromCentre(second, matches[i].second) / second.pixel_size;
  }
  return points;
}

// The inliers' points, with an array for each coordinate so that distances can be vectorised.
using InlierCoordinateArrays = std::array<std::vector<float>, 4>;

// The nearest inliers of one rejected match, kept up to date as the list of inliers grows.
class NearestInliers {
 public:
  NearestInliers() { squared_distances_.fill(kInfiniteDistance); }

  // Looks at the inliers added since the last call, and returns whether any is among the nearest.
  bool UpdateWithNewInliers(const Vector4d& point, const InlierCoordinateArrays& inliers) {
    const Eigen::Vector4f own = point.cast<float>();
    const std::size_t total = inliers[0].size();
    bool changed = false;
    for (std::array<float, 64> distances; examined_inlier_count_ < total;) {
      const std::size_t count = std::min(distances.size(), total - examined_inlier_count_);
      const std::array columns{
          &inliers[0][examined_inlier_count_], &inliers[1][examined_inlier_count_],
          &inliers[2][examined_inlier_count_], &inliers[3][examined_inlier_count_]};
      float smallest = kInfiniteDistance;
#pragma omp simd reduction(min : smallest)
      for (std::size_t i = 0; i < count; ++i) {
        const auto square = [&](int axis) {
          const float offset = columns[axis][i] - own[axis];
          return offset * offset;
        };
        distances[i] = square(0) + square(1) + square(2) + square(3);
        smallest = Min(smallest, distances[i]);
      }
      for (std::size_t i = 0; i < count && smallest < squared_distances_.back(); ++i) {
        if (distances[i] >= squared_distances_.back()) continue;
        InsertByDistance(distances[i], examined_inlier_count_ + i);
        changed = true;
      }
      examined_inlier_count_ += count;
    }
    return changed;
  }

  // Returns the position, in the list of inliers, of the one with this rank by distance.
  std::size_t operator[](int rank) const { return nearest_indices_[rank]; }

 private:
  static constexpr float kInfiniteDistance = std::numeric_limits<float>::max();

  void InsertByDistance(float squared_distance, std::size_t inlier) {
    int rank = kNearestInlierCount - 1;
    for (; rank > 0 && squared_distances_[rank - 1] > squared_distance; --rank) {
      squared_distances_[rank] = squared_distances_[rank - 1];
      nearest_indices_[rank] = nearest_indices_[rank - 1];
    }
    squared_distances_[rank] = squared_distance;
    nearest_indices_[rank] = inlier;
  }

  std::array<std::size_t, kNearestInlierCount> nearest_indices_{};
  std::array<float, kNearestInlierCount> squared_distances_{};
  std::size_t examined_inlier_count_ = 0;
};

// Tests a point's Mahalanobis distance from its neighbours, which are the columns of a matrix.
bool PassesMahalanobisGate(const Vector4d& point,
                           Eigen::Matrix<double, 4, kNearestInlierCount> neighbours,
                           double max_error_px, double max_sigmas) {
  const Vector4d mean = neighbours.rowwise().mean();
  neighbours.colwise() -= mean;
  const Matrix4d covariance = neighbours.lazyProduct(neighbours.transpose()) / kNearestInlierCount +
                              std::pow(max_error_px / max_sigmas, 2) * Matrix4d::Identity();
  const Matrix4d information = covariance.inverse();
  // The trace is about the inverse of the smallest variance.
  const bool is_thin = information.trace() * max_error_px * max_error_px > 1;
  return is_thin && (point - mean).dot(information * (point - mean)) < max_sigmas * max_sigmas;
}

}  // namespace

ImageRimInlierRecovery::ImageRimInlierRecovery(const View& first, const View& second,
                                               std::span<const Match> matches,
                                               const VerifierTuning::RimInlierRecovery& tuning)
    : first_(first),
      second_(second),
      matches_(matches),
      tuning_(tuning),
      first_inverse_squared_half_diagonal_(InverseSquaredHalfDiagonal(*first.camera)),
      second_inverse_squared_half_diagonal_(InverseSquaredHalfDiagonal(*second.camera)) {}

std::vector<std::uint8_t> ImageRimInlierRecovery::InlierFlags(std::span<const int> inliers) const {
  std::vector<std::uint8_t> is_inlier(matches_.size());
  for (const int index : inliers) is_inlier[index] = 1;
  return is_inlier;
}

double ImageRimInlierRecovery::SquaredRelativeRadius(int index) const {
  return Max(OffsetFromCentre(first_, matches_[index].first).squaredNorm() *
                 first_inverse_squared_half_diagonal_,
             OffsetFromCentre(second_, matches_[index].second).squaredNorm() *
                 second_inverse_squared_half_diagonal_);
}

bool ImageRimInlierRecovery::RejectsTooManyMatchesAtRim(std::span<const int> inliers,
                                                        int sampling_pool_size) const {
  const std::vector<std::uint8_t> is_inlier = InlierFlags(inliers);
  const auto rejected =
      static_cast<int>(std::count(is_inlier.begin(), is_inlier.begin() + sampling_pool_size, 0));
  if (rejected < tuning_.min_rejected) return false;
  int rim_matches = 0;
  int rim_inliers = 0;
  for (int i = 0; i < sampling_pool_size; ++i) {
    const int is_at_rim =
        SquaredRelativeRadius(i) > tuning_.radius_share * tuning_.radius_share ? 1 : 0;
    rim_matches += is_at_rim;
    rim_inliers += is_at_rim & is_inlier[i];
  }
  const double rim_rejected = rim_matches - rim_inliers;
  const double centre_rate = (rejected - rim_rejected) / (sampling_pool_size - rim_matches + 1);
  const double ordinary_rate =
      tuning_.rejection_margin_share + tuning_.rejection_rate_factor * centre_rate;
  return rim_rejected >= tuning_.min_rejected && rim_rejected / rim_matches > ordinary_rate;
}

void ImageRimInlierRecovery::ExtendInliersOutwards(double max_error_px,
                                                   std::vector<int>& inliers) const {
  if (inliers.size() < kNearestInlierCount) return;
  std::vector<std::uint8_t> is_inlier = InlierFlags(inliers);
  const std::vector<Vector4d> points = CoordinatesOf(first_, second_, matches_);
  InlierCoordinateArrays columns;
  const auto add_to_columns = [&](int index) {
    for (int i = 0; i < 4; ++i) columns[i].push_back(static_cast<float>(points[index][i]));
  };
  std::ranges::for_each(inliers, add_to_columns);

  // The rejected matches are tried from the centre outwards, so that each can build on the last.
  std::vector<int> rejected;
  for (int i = 0; i < std::ssize(points); ++i) {
    if (is_inlier[i] == 0 && points[i].allFinite()) rejected.push_back(i);
  }
  std::ranges::stable_sort(rejected, {}, [&](int index) { return SquaredRelativeRadius(index); });
  std::vector<NearestInliers> nearest(rejected.size());
  for (int pass = 0; pass < tuning_.max_passes; ++pass) {
    for (std::size_t i = 0; i < rejected.size(); ++i) {
      const int index = rejected[i];
      if (is_inlier[index] != 0) continue;
      const bool has_new_neighbours = Vectorized(BestInstructionSet(), [&] {
        return nearest[i].UpdateWithNewInliers(points[index], columns);
      });
      if (!has_new_neighbours) continue;
      Eigen::Matrix<double, 4, kNearestInlierCount> neighbours;
      for (int k = 0; k < kNearestInlierCount; ++k)
        neighbours.col(k) = points[inliers[nearest[i][k]]];
      if (!PassesMahalanobisGate(points[index], neighbours, max_error_px, tuning_.max_sigmas)) {
        continue;
      }
      is_inlier[index] = 1;
      inliers.push_back(index);
      add_to_columns(index);
    }
  }
}

}  // namespace tiepoint
