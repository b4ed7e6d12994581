// This follows the idea of AdaLAM (Cavalli et al., "Handcrafted outlier detection revisited",
// 2020). A seed's neighbours are the candidates that lie near it in both images. Every two of the
// likeliest give an affine map through the seed, and the map that most neighbours fit makes a patch
// if chance cannot explain it (see significance.cc). Several radii are tried, since a wall is
// affine over a wide region and a figurine over a narrow one.
//
// Positions are measured in units of the root of their image's area.

#include "geometry/verification/affine_patches.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "geometry/verification/significance.h"

namespace tiepoint {
namespace {

using Eigen::Matrix2f;
using Eigen::Vector2f;

constexpr int kNeighboursPerAffineMap = 2;

Matrix2f MatrixOfSimilarity(std::complex<float> similarity) {
  return Matrix2f{{similarity.real(), -similarity.imag()}, {similarity.imag(), similarity.real()}};
}

// A candidate near a seed, with its offsets from the seed in the two images.
struct SeedNeighbour {
  bool Fits(const Matrix2f& map, float tolerance) const {
    return is_plausible && (map * from - to).squaredNorm() < tolerance * tolerance;
  }

  Vector2f from;
  Vector2f to;
  int index;
  // This is false if the keypoints' scales and angles put it elsewhere.
  bool is_plausible = true;
};

class AffinePatchSearch {
 public:
  AffinePatchSearch(const View& first, const View& second, std::span<const Match> candidates,
                    const VerifierTuning::AffinePatches& tuning)
      : tuning_(tuning),
        positions_(candidates.size(), 4),
        seed_count_(std::min<int>(tuning.max_seeds, std::ssize(candidates))),
        is_in_patch_(candidates.size()) {
    const auto unit_of = [](const View& view) {
      return std::sqrt(static_cast<float>(view.camera->width) * view.camera->height);
    };
    const float unit1 = unit_of(first);
    const float unit2 = unit_of(second);
    for (int i = 0; i < std::ssize(candidates); ++i) {
      const Keypoint& from = first.keypoints[candidates[i].first];
      const Keypoint& to = second.keypoints[candidates[i].second];
      positions_.row(i) << from.x / unit1, from.y / unit1, to.x / unit2, to.y / unit2;
      if (!first.has_keypoint_scales_and_angles || !second.has_keypoint_scales_and_angles) continue;
      const float zoom = to.scale / unit2 / (from.scale / unit1);
      const float turn = to.angle - from.angle;
      similarities_.emplace_back(zoom * std::cos(turn), zoom * std::sin(turn));
    }
  }

  // Returns a flag for each candidate, or none at all if even the best patch might be chance.
  std::vector<bool> Run() {
    for (int seed = 0; seed < seed_count_; ++seed) {
      if (!is_in_patch_[seed]) TrySeed(seed);
    }
    if (lowest_log_false_alarms_ > std::log(tuning_.max_false_alarms_of_best_patch)) return {};
    return is_in_patch_;
  }

 private:
  void TrySeed(int seed) {
    const float zoom = similarities_.empty() ? 1 : std::abs(similarities_[seed]);
    float radius1 = tuning_.widest_radius / std::max(1.0f, zoom);
    float radius2 = tuning_.widest_radius * std::min(1.0f, zoom);
    CollectNeighbours(seed, radius1, radius2);
    for (int level = 0; level < tuning_.radii && TryPatch(seed, radius2); ++level) {
      radius1 /= 2;
      radius2 /= 2;
      std::erase_if(neighbours_, [&](const SeedNeighbour& one) {
        return one.from.squaredNorm() > radius1 * radius1 ||
               one.to.squaredNorm() > radius2 * radius2;
      });
    }
  }

  void CollectNeighbours(int seed, float radius1, float radius2) {
    const auto squared_offsets = [&](int column) {
      return (positions_.col(column) - positions_(seed, column)).square();
    };
    excess_ = (squared_offsets(0) + squared_offsets(1) - radius1 * radius1)
                  .max(squared_offsets(2) + squared_offsets(3) - radius2 * radius2);
    neighbours_.clear();
    for (int i = 0; i < excess_.size(); ++i) {
      if (!(excess_[i] < 0) || i == seed) continue;
      const Eigen::Vector4f offsets = positions_.row(i) - positions_.row(seed);
      SeedNeighbour neighbour{offsets.head<2>(), offsets.tail<2>(), i};
      if (!offsets.allFinite() || !CompareShapes(seed, neighbour)) continue;
      neighbours_.push_back(neighbour);
      if (std::ssize(neighbours_) == tuning_.max_neighbours) break;
    }
  }

  // Returns false if the neighbour's change of scale and angle is unlike the seed's.
  bool CompareShapes(int seed, SeedNeighbour& neighbour) const {
    if (similarities_.empty()) return true;
    const auto [a, b] = std::pair(similarities_[seed], similarities_[neighbour.index]);
    const std::complex<float> mean = 0.5f * (a + b);
    const auto squared = [](std::complex<float> z) {
      return z.real() * z.real() + z.imag() * z.imag();
    };
    const float similarity_tolerance = tuning_.similarity_tolerance_share;
    if (!(squared(a - b) < similarity_tolerance * similarity_tolerance * squared(mean)))
      return false;
    const Vector2f predicted = MatrixOfSimilarity(mean) * neighbour.from;
    neighbour.is_plausible =
        (neighbour.to - predicted).norm() < tuning_.offset_tolerance_share * predicted.norm();
    return true;
  }

  bool AreAtOnePlace(const SeedNeighbour& a, const SeedNeighbour& b) const {
    const float limit = tuning_.same_place_radius * tuning_.same_place_radius;
    return (a.from - b.from).squaredNorm() < limit || (a.to - b.to).squaredNorm() < limit;
  }

  bool IsPlausibleMap(const Matrix2f& map) const {
    const float area = map.determinant();
    const float max_area = tuning_.max_zoom * tuning_.max_zoom;
    // The left side is the sum of the squared singular values, and the area is their product.
    return map.squaredNorm() < (tuning_.max_anisotropy + 1 / tuning_.max_anisotropy) * area &&
           (!similarities_.empty() || (area < max_area && area * max_area > 1));
  }

  // Counts the neighbours that fit the map, but one only of those at any place.
  int CountDistinctInliers(const Matrix2f& map, float tolerance) {
    distinct_.assign(1, {Vector2f::Zero(), Vector2f::Zero(), 0});
    for (const SeedNeighbour& one : plausible_) {
      const auto is_repeated = [&](const SeedNeighbour& other) {
        return AreAtOnePlace(one, other);
      };
      if (!one.Fits(map, tolerance) || std::ranges::any_of(distinct_, is_repeated)) continue;
      distinct_.push_back(one);
      if (std::ssize(distinct_) > tuning_.ample_inliers) break;
    }
    return static_cast<int>(distinct_.size()) - 1;
  }

  Matrix2f Refitted(const Matrix2f& map, float tolerance) const {
    Matrix2f scatter = Matrix2f::Zero();
    Matrix2f covariance = Matrix2f::Zero();
    for (const SeedNeighbour& one : plausible_) {
      if (!one.Fits(map, tolerance)) continue;
      scatter += one.from * one.from.transpose();
      covariance += one.to * one.from.transpose();
    }
    return covariance * scatter.inverse();
  }

  struct FittedMap {
    Matrix2f map = Matrix2f::Zero();
    int inliers = kNeighboursPerAffineMap;
    int maps_tried = 0;
  };

  FittedMap FitMap(float tolerance) {
    FittedMap best;
    const auto try_map = [&](const Matrix2f& map, int inliers_to_win) {
      const int inliers = IsPlausibleMap(map) ? CountDistinctInliers(map, tolerance) : 0;
      if (inliers >= inliers_to_win) best = {map, inliers, best.maps_tried};
    };
    const int sampled = std::min<int>(tuning_.sampled_neighbours, std::ssize(plausible_));
    for (int i = 1; i < sampled && best.inliers < tuning_.ample_inliers; ++i) {
      for (int j = 0; j < i; ++j, ++best.maps_tried) {
        Matrix2f from;
        Matrix2f to;
        from << plausible_[i].from, plausible_[j].from;
        to << plausible_[i].to, plausible_[j].to;
        const float area_if_square = from.col(0).norm() * from.col(1).norm();
        if (std::abs(from.determinant()) > tuning_.min_sine_of_sample * area_if_square)
          try_map(to * from.inverse(), best.inliers + 1);
      }
    }
    if (best.inliers > kNeighboursPerAffineMap)
      try_map(Refitted(best.map, tolerance), best.inliers);
    return best;
  }

  // Returns the share of the neighbours that fit the map with their partners exchanged.
  double ChanceOfFit(const Matrix2f& map, float tolerance) const {
    const int count = std::min<int>(tuning_.exchanged_neighbours, std::ssize(neighbours_));
    int fits = 0;
    for (const SeedNeighbour& one : std::span(neighbours_).first(count)) {
      const Vector2f mapped = map * one.from;
      for (const SeedNeighbour& other : std::span(neighbours_).first(count)) {
        if ((mapped - other.to).squaredNorm() < tolerance * tolerance && !AreAtOnePlace(one, other))
          ++fits;
      }
    }
    return fits / (count * (count - 1.0));
  }

  double LogFalseAlarmsOf(const FittedMap& fitted, float tolerance, float radius2) const {
    const double searches = 1.0 * seed_count_ * tuning_.radii * fitted.maps_tried;
    ModelSupport support{.candidates = static_cast<int>(neighbours_.size()),
                         .inliers = fitted.inliers,
                         .sample_size = kNeighboursPerAffineMap,
                         .chance = std::pow(tolerance / radius2, 2),
                         .log_models_tried = std::log(searches)};
    if (!similarities_.empty())
      support.log_models_tried += std::log(tuning_.chance_of_plausible_sample);
    // Measuring the chance takes quadratic time, and can only raise it.
    if (LogFalseAlarms(support) >= 0) return 0;
    support.chance = std::max(support.chance, ChanceOfFit(fitted.map, tolerance));
    const double among_all = LogFalseAlarms(support);
    if (!similarities_.empty()) return among_all;
    // A network's descriptor tells roughly where in the image it lies, so unrelated photos match
    // along a smooth field. The inliers must also stand out from the neighbours that fit roughly.
    const float ratio = tuning_.rough_fit_per_tolerance;
    support.chance = 1 / (ratio * ratio);
    support.candidates =
        static_cast<int>(std::ranges::count_if(neighbours_, [&](const SeedNeighbour& one) {
          return one.Fits(fitted.map, ratio * tolerance);
        }));
    return std::max(among_all, LogFalseAlarms(support));
  }

  // Returns false if there are too few neighbours for any patch.
  bool TryPatch(int seed, float radius2) {
    plausible_.clear();
    std::ranges::copy_if(neighbours_, std::back_inserter(plausible_), &SeedNeighbour::is_plausible);
    if (std::ssize(plausible_) <= kNeighboursPerAffineMap) return false;
    float tolerance = tuning_.tolerance_per_radius * radius2;
    if (similarities_.empty()) tolerance = std::min(tolerance, tuning_.max_tolerance_by_position);
    const FittedMap best = FitMap(tolerance);
    if (best.inliers == kNeighboursPerAffineMap) return true;
    const double log_false_alarms = LogFalseAlarmsOf(best, tolerance, radius2);
    if (log_false_alarms >= 0) return true;
    lowest_log_false_alarms_ = std::min(lowest_log_false_alarms_, log_false_alarms);
    is_in_patch_[seed] = true;
    for (const SeedNeighbour& one : plausible_) {
      if (one.Fits(best.map, tolerance)) is_in_patch_[one.index] = true;
    }
    return true;
  }

  const VerifierTuning::AffinePatches& tuning_;
  // Each candidate's row has x and y in the first image, and then in the second.
  Eigen::ArrayX4f positions_;
  // This is empty if the keypoints have no scales and angles.
  std::vector<std::complex<float>> similarities_;
  int seed_count_;
  std::vector<bool> is_in_patch_;
  double lowest_log_false_alarms_ = std::numeric_limits<double>::infinity();

  // These hold the work on one seed. The excess is negative for a candidate within both radii.
  Eigen::ArrayXf excess_;
  std::vector<SeedNeighbour> neighbours_;
  std::vector<SeedNeighbour> plausible_;
  std::vector<SeedNeighbour> distinct_;
};

}  // namespace

Matches KeepMatchesInAffinePatches(const View& first, const View& second,
                                   std::span<const Match> candidates,
                                   const VerifierTuning::AffinePatches& tuning) {
  const std::vector<bool> is_kept = AffinePatchSearch(first, second, candidates, tuning).Run();
  Matches kept;
  for (std::size_t i = 0; i < is_kept.size(); ++i) {
    if (is_kept[i]) kept.push_back(candidates[i]);
  }
  return kept;
}

}  // namespace tiepoint
