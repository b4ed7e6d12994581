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
#include <array>
#include <limits>
#include <numbers>
#include <numeric>

#include "base/cpu.h"
#include "base/lanes.h"
#include "geometry/cameras/camera_model.h"
#include "geometry/estimation/keypoint_lanes.h"

namespace tiepoint {
namespace {

constexpr int kAgreementNeighbourCount = VerifierTuning::AffineAgreement::kNeighbours;

// A match's two counts are summed in one float, in which an agreeing neighbour counts 1, and a
// crowding one counts this much.
constexpr int kTallyOfCrowdingNeighbour = 2 * kAgreementNeighbourCount;

// Returns each byte with a zero put before each of its bits.
constexpr auto kBitsSpreadByByte = [] {
  std::array<std::uint16_t, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    for (int bit = 0; bit < 8; ++bit) table[byte] |= (byte >> bit & 1) << 2 * bit;
  }
  return table;
}();

// Returns the indices of the matches in their order along a Z-order curve through a grid of 256 by
// 256 cells. It is a stable radix sort by the two bytes of their positions on the curve.
std::vector<int> OrderAlongCurve(const View& first, std::span<const Match> matches) {
  const float cells_per_pixel = 256.0f / std::max({first.camera->width, first.camera->height, 1});
  const auto spread_bits = [&](float coordinate) {
    const float cell = Min(Max(0.0f, coordinate * cells_per_pixel), 255.0f);
    return kBitsSpreadByByte[static_cast<int>(cell)];
  };
  const int count = static_cast<int>(matches.size());
  std::vector<std::uint16_t> positions(count);
  std::array<int, 256> next_by_low_byte{};
  std::array<int, 256> next_by_high_byte{};
  for (int i = 0; i < count; ++i) {
    const Keypoint& point = first.keypoints[matches[i].first];
    positions[i] = spread_bits(point.x) | spread_bits(point.y) << 1;
    ++next_by_low_byte[positions[i] & 255];
    ++next_by_high_byte[positions[i] >> 8];
  }
  for (std::array<int, 256>* next : {&next_by_low_byte, &next_by_high_byte})
    std::exclusive_scan(next->begin(), next->end(), next->begin(), 0);
  std::vector<int> by_low_byte(count);
  for (int i = 0; i < count; ++i) by_low_byte[next_by_low_byte[positions[i] & 255]++] = i;
  std::vector<int> order(count);
  for (const int i : by_low_byte) order[next_by_high_byte[positions[i] >> 8]++] = i;
  return order;
}

// The positions and similarities of eight matches.
struct SimilarityLanes {
  Lanes x1;
  Lanes y1;
  Lanes x2;
  Lanes y2;
  Lanes real;
  Lanes imaginary;
};

// The sine and cosine are from Taylor's series for half the angle, and good to a few millionths.
TIEPOINT_INLINE SimilarityLanes SimilaritiesOf(const KeypointLanes& from, const KeypointLanes& to) {
  constexpr float kPi = std::numbers::pi_v<float>;
  // Adding this leaves a float no bits for a fraction, and so rounds it.
  constexpr float kRounder = 3 << 22;
  const Lanes turns = (to.angle - from.angle) * (0.5f / kPi);
  const Lanes half = kPi * (turns - ((turns + kRounder) - kRounder));
  const Lanes s = half * half;
  const Lanes sine =
      half * (1 + s * (-1.0f / 6 + s * (1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880)))));
  const Lanes cosine =
      1 +
      s * (-0.5f + s * (1.0f / 24 + s * (-1.0f / 720 + s * (1.0f / 40320 - s * (1.0f / 3628800)))));
  const Lanes zoom = to.scale / from.scale;
  return {
      from.x, from.y, to.x, to.y, zoom * (cosine * cosine - sine * sine), 2 * zoom * sine * cosine};
}

// Compares the matches of a list, which is in the order of the curve, with their neighbours.
class NeighbourComparison {
 public:
  NeighbourComparison(const View& first, const View& second, std::span<const Match> matches,
                      const VerifierTuning::AffineAgreement& tuning)
      : count_(static_cast<int>(matches.size())),
        stride_(count_ + kAgreementNeighbourCount),
        columns_(kColumnCount * stride_),
        period_of_x2_(IsSpherical(second.camera->model) ? second.camera->width : 0),
        squared_similarity_tolerance_(Square(tuning.similarity_tolerance_share)),
        squared_offset_tolerance_(Square(tuning.offset_tolerance_share)),
        squared_crowding_radius_px_(Square(std::max(first.camera->width, first.camera->height) /
                                           tuning.crowd_radii_per_long_side)) {
    for (int i = 0; i < count_; i += kFloatsPerSimdVector) {
      const SimilarityLanes values =
          SimilaritiesOf(GatherKeypoints(first, matches.subspan(i), &Match::first),
                         GatherKeypoints(second, matches.subspan(i), &Match::second));
      float* column = &columns_[i];
      for (const Lanes* lanes :
           {&values.x1, &values.y1, &values.x2, &values.y2, &values.real, &values.imaginary}) {
        *reinterpret_cast<Lanes*>(column) = *lanes;
        column += stride_;
      }
    }
    std::fill_n(&columns_[count_], kAgreementNeighbourCount,
                std::numeric_limits<float>::quiet_NaN());
  }

  // Returns the tally of one match. Near an end of the list, its neighbours are those at that end.
  TIEPOINT_INLINE float TallyOf(int i) const {
    const int begin = Clamp(i - kReach, 0, Max(0, count_ - kAgreementNeighbourCount));
    const auto own = [&](int column) { return columns_[column * stride_ + i]; };
    const SimilarityLanes match{own(0) - Lanes{}, own(1) - Lanes{}, own(2) - Lanes{},
                                own(3) - Lanes{}, own(4) - Lanes{}, own(5) - Lanes{}};
    Lanes sums{};
    for (int j = begin; j < Min(begin + kAgreementNeighbourCount, count_);
         j += kFloatsPerSimdVector)
      sums += Compare(match, MatchesFrom(j));
    return Sum(sums);
  }

  // Returns the tally of every match. The comparison is symmetric, so away from the list's ends
  // each one serves both of its matches.
  TIEPOINT_INLINE std::vector<float> AllTallies() const {
    std::vector<float> tallies(stride_);
    const bool has_middle = count_ > 2 * kAgreementNeighbourCount;
    if (has_middle) {
      std::vector<float> from_later(stride_);
      for (int distance = 1; distance <= kReach; ++distance) {
        for (int i = 0; i < count_ - kReach; i += kFloatsPerSimdVector) {
          const Lanes tally = Compare(MatchesFrom(i), MatchesFrom(i + distance));
          *reinterpret_cast<Lanes*>(&tallies[i + distance]) += tally;
          // The window reaches one match less forwards than backwards.
          if (distance < kReach) *reinterpret_cast<Lanes*>(&from_later[i]) += tally;
        }
      }
      // A match is in its own crowd.
      for (int i = 0; i < count_; ++i) tallies[i] += from_later[i] + kTallyOfCrowdingNeighbour;
    }
    for (int i = 0; i < count_; ++i) {
      if (!has_middle || i < kReach || i >= count_ - kReach) tallies[i] = TallyOf(i);
    }
    return tallies;
  }

 private:
  static constexpr int kReach = kAgreementNeighbourCount / 2;
  static constexpr std::size_t kColumnCount = sizeof(SimilarityLanes) / sizeof(Lanes);

  static float Square(float value) { return value * value; }

  TIEPOINT_INLINE SimilarityLanes MatchesFrom(int i) const {
    const auto at = [&](int column) -> Lanes {
      return *reinterpret_cast<const Lanes*>(&columns_[column * stride_ + i]);
    };
    return {at(0), at(1), at(2), at(3), at(4), at(5)};
  }

  // Returns what each lane of `b` adds to the tally of that lane of `a`.
  TIEPOINT_INLINE Lanes Compare(const SimilarityLanes& a, const SimilarityLanes& b) const {
    const Lanes d_real = b.real - a.real;
    const Lanes d_imaginary = b.imaginary - a.imaginary;
    const Lanes mean_real = a.real + 0.5f * d_real;
    const Lanes mean_imaginary = a.imaginary + 0.5f * d_imaginary;
    const Lanes dx = b.x1 - a.x1;
    const Lanes dy = b.y1 - a.y1;
    Lanes dx2 = b.x2 - a.x2;
    if (const float period = period_of_x2_; period > 0) {
      // Neighbours may lie on both sides of the second image's seam.
      dx2 = dx2 > period / 2 ? dx2 - period : dx2;
      dx2 = dx2 < -period / 2 ? dx2 + period : dx2;
    }
    const Lanes miss_x = dx2 - mean_real * dx + mean_imaginary * dy;
    const Lanes miss_y = b.y2 - a.y2 - mean_imaginary * dx - mean_real * dy;
    const Lanes squared_mean = mean_real * mean_real + mean_imaginary * mean_imaginary;
    const Lanes squared_offset = dx * dx + dy * dy;
    // Both tests are strict, so a match at the very same position does not count.
    const auto same_similarity =
        d_real * d_real + d_imaginary * d_imaginary < squared_similarity_tolerance_ * squared_mean;
    const auto lands_as_predicted = miss_x * miss_x + miss_y * miss_y <
                                    squared_offset_tolerance_ * squared_mean * squared_offset;
    return ((same_similarity & lands_as_predicted) ? 1.0f + Lanes{} : Lanes{}) +
           (squared_offset < squared_crowding_radius_px_
                ? float{kTallyOfCrowdingNeighbour} + Lanes{}
                : Lanes{});
  }

  int count_;
  std::size_t stride_;
  // This has a column for each member of SimilarityLanes. Past the last match, x1 is NaN.
  std::vector<float> columns_;
  // This is the width of the second image if that is spherical, and 0 otherwise.
  float period_of_x2_;
  float squared_similarity_tolerance_;
  float squared_offset_tolerance_;
  float squared_crowding_radius_px_;
};

MatchNeighbourCounts CountsOfTally(float tally) {
  const auto both = static_cast<int>(tally);
  return {both % kTallyOfCrowdingNeighbour, Max(1, both / kTallyOfCrowdingNeighbour)};
}

}  // namespace

std::vector<MatchNeighbourCounts> CountNeighbours(const View& first, const View& second,
                                                  std::span<const Match> matches,
                                                  const VerifierTuning::AffineAgreement& tuning,
                                                  int first_counted) {
  const int count = static_cast<int>(matches.size());
  const std::vector<int> order = OrderAlongCurve(first, matches);
  Matches sorted(count);
  for (int i = 0; i < count; ++i) sorted[i] = matches[order[i]];
  std::vector<MatchNeighbourCounts> counts(count);
  Vectorized(BestInstructionSet(), [&] {
    const NeighbourComparison comparison(first, second, sorted, tuning);
    // Tallying all the matches together costs as much as tallying half of them one by one.
    if (2 * first_counted < count) {
      const std::vector<float> tallies = comparison.AllTallies();
      for (int i = 0; i < count; ++i) counts[order[i]] = CountsOfTally(tallies[i]);
      return;
    }
    for (int i = 0; i < count; ++i) {
      if (order[i] >= first_counted) counts[order[i]] = CountsOfTally(comparison.TallyOf(i));
    }
  });
  return counts;
}

}  // namespace tiepoint
