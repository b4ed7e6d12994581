#include "geometry/verification/affine_agreement.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <numeric>

#include "support/two_views.h"

namespace tiepoint::test {
namespace {

// Counts the neighbours one by one, in doubles.
std::vector<MatchNeighbourCounts> PlainNeighbourCounts(const TwoViews& views) {
  using Complex = std::complex<double>;
  const auto from = [&](int i) { return views.first[views.matches[i].first]; };
  const auto to = [&](int i) { return views.second[views.matches[i].second]; };
  const auto similarity = [&](int i) {
    return std::polar<double>(to(i).scale / from(i).scale, to(i).angle - from(i).angle);
  };
  const int count = static_cast<int>(views.matches.size());
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) {
    const int x = std::clamp(static_cast<int>(from(i).x * 256 / views.camera.width), 0, 255);
    const int y = std::clamp(static_cast<int>(from(i).y * 256 / views.camera.width), 0, 255);
    int position = 0;
    for (int bit = 0; bit < 8; ++bit) position |= ((x >> bit & 1) + 2 * (y >> bit & 1)) << 2 * bit;
    return position;
  });
  std::vector<MatchNeighbourCounts> counts(count);
  for (int rank = 0; rank < count; ++rank) {
    const int i = order[rank];
    const int begin = std::max(0, std::min(rank - 32, count - 64));
    for (const int j : std::span(order).subspan(begin, std::min(count, 64))) {
      const Complex mean = (similarity(i) + similarity(j)) / 2.0;
      const Complex d1(from(j).x - from(i).x, from(j).y - from(i).y);
      const Complex d2(to(j).x - to(i).x, to(j).y - to(i).y);
      if (std::abs(similarity(i) - similarity(j)) < std::abs(mean) / 2 &&
          std::abs(d2 - mean * d1) < std::abs(mean * d1) / 2) {
        ++counts[i].affine_consistent;
      }
      if (std::abs(d1) < views.camera.width / 30.0) ++counts[i].within_crowding_radius;
    }
  }
  return counts;
}

TEST(AffineAgreement, EqualsPlainCounts) {
  for (const int count : {1, 7, 63, 64, 65, 128, 129, 136, 501}) {
    TwoViews views({.inliers = count - count / 4, .outliers = count / 4}, count);
    // Angles may differ by whole turns.
    for (int i = 0; i < count; ++i) views.second[i].angle += 6.2831853f * (i % 5 - 2);
    const std::vector<MatchNeighbourCounts> plain = PlainNeighbourCounts(views);
    for (const int first_counted : {0, count * 3 / 4}) {
      const std::vector<MatchNeighbourCounts> found =
          CountNeighbours(views.First(), views.Second(), views.matches,
                          kDefaultVerifierTuning.agreement, first_counted);
      int differences = 0;
      for (int i = first_counted; i < count; ++i) {
        differences += std::abs(found[i].affine_consistent - plain[i].affine_consistent) +
                       std::abs(found[i].within_crowding_radius - plain[i].within_crowding_radius);
      }
      // Among many matches, rounding may decide one comparison, which counts for both.
      EXPECT_LE(differences, count > 500 ? 2 : 0) << count << " " << first_counted;
    }
  }
}

}  // namespace
}  // namespace tiepoint::test
