#include "pairing/by_position.h"

#include <boost/geometry/algorithms/comparable_distance.hpp>
#include <boost/geometry/geometries/adapted/std_array.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <cmath>
#include <map>

BOOST_GEOMETRY_REGISTER_STD_ARRAY_CS(boost::geometry::cs::cartesian)

namespace tiepoint {
namespace {

namespace spatial = boost::geometry::index;

constexpr double kNullIslandMetres = 1000;
constexpr double kOutlierSpacings = 20;

using Fix = std::pair<Position, std::size_t>;

double Distance(const Position& a, const Position& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

// A receiver without a fix writes zeros, or its last position again and again.
std::vector<Fix> BelievableFixes(const Collection& images, int count) {
  std::vector<Fix> fixes;
  std::map<Position, int> repeats;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Position position = images.positions[i].value_or(Position{NAN});
    const auto [x, y, z] = position;
    if (!std::isfinite(x + y + z) || (x > 0 && std::hypot(y, z) < kNullIslandMetres)) continue;
    fixes.emplace_back(position, i);
    ++repeats[position];
  }
  std::erase_if(fixes, [&](const Fix& fix) { return repeats[fix.first] > count; });
  return fixes;
}

}  // namespace

std::vector<std::size_t> AddPairsByPosition(const Collection& images, int count,
                                            IndexPairs& pairs) {
  const std::vector<Fix> fixes = BelievableFixes(images, count);
  const spatial::rtree<Fix, spatial::linear<16>> tree(fixes);
  std::vector<std::vector<std::size_t>> nearest(fixes.size());
  std::vector<double> reaches(fixes.size());
  for (std::size_t i = 0; i < fixes.size(); ++i) {
    std::vector<Fix> found;
    tree.query(spatial::nearest(fixes[i].first, count + 1), std::back_inserter(found));
    for (const auto& [position, image] : found) {
      if (image != fixes[i].second) nearest[i].push_back(image);
      reaches[i] = std::max(reaches[i], Distance(position, fixes[i].first));
    }
  }
  std::vector<double> sorted = reaches;
  std::ranges::sort(sorted);

  std::vector<bool> placed(images.size());
  for (std::size_t i = 0; i < fixes.size(); ++i) {
    // Among no more than `count` fixes, all are neighbours and none says anything.
    placed[fixes[i].second] =
        std::ssize(fixes) > count && reaches[i] <= kOutlierSpacings * sorted[sorted.size() / 2];
    for (const std::size_t other : nearest[i]) pairs.push_back(PairOf(fixes[i].second, other));
  }
  std::vector<std::size_t> unplaced;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!placed[i]) unplaced.push_back(i);
  }
  return unplaced;
}

}  // namespace tiepoint
