// The scales and angles of a match's two keypoints give a similarity, written here as the complex
// number a = (scale2 / scale1) exp(i (angle2 - angle1)). Two matches agree if
//
//   |a - b| < t |m|   and   |d2 - m d1| < t |m d1|,
//
// where a and b are their similarities, m is the mean of those, d1 and d2 are the offsets from one
// match to the other in the two images, and t is a tolerance.
//
// A match's neighbours are the matches beside it along a Z-order curve through the first image.
// Those are not exactly the nearest, but they need no search, and lie side by side in memory.

#include "geometry/verification/affine_agreement.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/cpu.h"
#include "base/lanes.h"
#include "geometry/cameras/camera_model.h"

namespace tiepoint {
namespace {

constexpr int kAgreementNeighbourCount = VerifierTuning::AffineAgreement::kNeighbours;

// Returns the point's position along a Z-order curve through a grid of 256 by 256 cells.
std::uint32_t ZOrderCurvePosition(const Keypoint& point, const Camera& camera) {
  const float cells_per_pixel = 256.0f / std::max({camera.width, camera.height, 1});
  const auto interleave_zeros = [&](float coordinate) {
    const float cell = coordinate * cells_per_pixel;
    auto bits = static_cast<std::uint32_t>(cell > 0 ? std::min(cell, 255.0f) : 0);
    bits = (bits | bits << 4) & 0x0F0F;
    bits = (bits | bits << 2) & 0x3333;
    return (bits | bits << 1) & 0x5555;
  };
  return interleave_zeros(point.x) | interleave_zeros(point.y) << 1;
}

// The matches in the order of the curve, with an array for each quantity, padded with NaN.
// `similarity_real` and `similarity_imaginary` are the parts of each match's similarity.
struct MatchSimilarityArrays {
  explicit MatchSimilarityArrays(std::size_t count) {
    for (std::vector<float>* column :
         {&x1, &y1, &x2, &y2, &similarity_real, &similarity_imaginary}) {
      column->assign(count + kAgreementNeighbourCount, std::numeric_limits<float>::quiet_NaN());
    }
  }

  std::vector<float> x1, y1, x2, y2, similarity_real, similarity_imaginary;
  // This is the width of the second image if that is spherical, and 0 otherwise.
  float period_of_x2 = 0;
};

// The squares of the limits that neighbours are tested against.
struct SquaredNeighbourTolerances {
  float relative_similarity_difference;
  float relative_offset_error;
  float crowding_radius_px;
};

// Compares match `i` of `count` with its neighbours, eight at a time.
TIEPOINT_INLINE MatchNeighbourCounts CountNeighboursOfMatch(const MatchSimilarityArrays& c, int i,
                                                            int count,
                                                            SquaredNeighbourTolerances limits) {
  const float similarity_real = c.similarity_real[i];
  const float similarity_imaginary = c.similarity_imaginary[i];
  const int begin = Max(0, Min(i - kAgreementNeighbourCount / 2, count - kAgreementNeighbourCount));
  Lanes agreeing{};
  Lanes crowding{};
  for (int j = begin; j < Min(begin + kAgreementNeighbourCount, count); j += kFloatsPerSimdVector) {
    const auto offset = [&](const std::vector<float>& column) -> Lanes {
      return *reinterpret_cast<const Lanes*>(&column[j]) - column[i];
    };
    const auto squared = [](const Lanes& x, const Lanes& y) -> Lanes { return x * x + y * y; };
    const Lanes d_real = offset(c.similarity_real);
    const Lanes d_imaginary = offset(c.similarity_imaginary);
    const Lanes mean_real = similarity_real + 0.5f * d_real;
    const Lanes mean_imaginary = similarity_imaginary + 0.5f * d_imaginary;
    const Lanes dx = offset(c.x1);
    const Lanes dy = offset(c.y1);
    const Lanes predicted_x = mean_real * dx - mean_imaginary * dy;
    const Lanes predicted_y = mean_imaginary * dx + mean_real * dy;
    Lanes dx2 = offset(c.x2);
    if (const float period = c.period_of_x2; period > 0) {
      // Neighbours may lie on both sides of the second image's seam.
      dx2 = dx2 > period / 2 ? dx2 - period : dx2;
      dx2 = dx2 < -period / 2 ? dx2 + period : dx2;
    }
    // Both tests are strict, so a match at the very same position does not count.
    const auto same_similarity =
        squared(d_real, d_imaginary) <
        limits.relative_similarity_difference * squared(mean_real, mean_imaginary);
    const auto lands_as_predicted =
        squared(dx2 - predicted_x, offset(c.y2) - predicted_y) <
        limits.relative_offset_error * squared(predicted_x, predicted_y);
    agreeing += (same_similarity & lands_as_predicted) ? 1.0f + Lanes{} : Lanes{};
    crowding += squared(dx, dy) < limits.crowding_radius_px ? 1.0f + Lanes{} : Lanes{};
  }
  return {static_cast<int>(Sum(agreeing)), Max(1, static_cast<int>(Sum(crowding)))};
}

}  // namespace

std::vector<MatchNeighbourCounts> CountNeighbours(const View& first, const View& second,
                                                  std::span<const Match> matches,
                                                  const VerifierTuning::AffineAgreement& tuning) {
  const int count = static_cast<int>(matches.size());
  // Each key has the position on the curve in its upper half, and the match's index in the lower.
  std::vector<std::uint64_t> order(count);
  for (int i = 0; i < count; ++i) {
    order[i] = std::uint64_t{ZOrderCurvePosition(first.keypoints[matches[i].first], *first.camera)}
                   << 32 |
               i;
  }
  std::ranges::sort(order);
  const auto index_at = [&](int rank) { return static_cast<std::uint32_t>(order[rank]); };

  MatchSimilarityArrays columns(count);
  if (IsSpherical(second.camera->model))
    columns.period_of_x2 = static_cast<float>(second.camera->width);
  for (int i = 0; i < count; ++i) {
    const Keypoint& from = first.keypoints[matches[index_at(i)].first];
    const Keypoint& to = second.keypoints[matches[index_at(i)].second];
    columns.x1[i] = from.x;
    columns.y1[i] = from.y;
    columns.x2[i] = to.x;
    columns.y2[i] = to.y;
    columns.similarity_real[i] = to.scale / from.scale * std::cos(to.angle - from.angle);
    columns.similarity_imaginary[i] = to.scale / from.scale * std::sin(to.angle - from.angle);
  }
  const float crowding_radius_px =
      std::max(first.camera->width, first.camera->height) / tuning.crowd_radii_per_long_side;
  const SquaredNeighbourTolerances limits{
      tuning.similarity_tolerance_share * tuning.similarity_tolerance_share,
      tuning.offset_tolerance_share * tuning.offset_tolerance_share,
      crowding_radius_px * crowding_radius_px};
  std::vector<MatchNeighbourCounts> counts(count);
  Vectorized(BestInstructionSet(), [&] {
    for (int i = 0; i < count; ++i)
      counts[index_at(i)] = CountNeighboursOfMatch(columns, i, count, limits);
  });
  return counts;
}

}  // namespace tiepoint
