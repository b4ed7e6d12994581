// Pairing by position, and by appearance for the images without a plausible position.

#include <fmt/format.h>

#include <Eigen/Core>
#include <cmath>
#include <map>
#include <nanoflann.hpp>

#include "pairing/rules/rule.h"

namespace tiepoint {
namespace {

constexpr double kOutlierSpacings = 20;

using Fix = std::pair<Position, std::size_t>;
using Points = Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor>;

// A receiver without a fix may write its last position again and again.
std::vector<Fix> BelievableFixes(const Collection& images, int count) {
  std::vector<Fix> fixes;
  std::map<Position, int> repeats;
  for (std::size_t i = 0; i < images.size(); ++i) {
    const Position position = images.positions[i].value_or(Position{NAN});
    const auto [x, y, z] = position;
    if (!std::isfinite(x + y + z)) continue;
    fixes.emplace_back(position, i);
    ++repeats[position];
  }
  std::erase_if(fixes, [&](const Fix& fix) { return repeats[fix.first] > count; });
  return fixes;
}

// Pairs each image with its `count` nearest. Returns the images that have no plausible position.
std::vector<std::size_t> AddPairsByPosition(const Collection& images, int count,
                                            IndexPairs& pairs) {
  const std::vector<Fix> fixes = BelievableFixes(images, count);
  Points points(fixes.size(), 3);
  for (std::size_t i = 0; i < fixes.size(); ++i)
    std::ranges::copy(fixes[i].first, points.row(static_cast<Eigen::Index>(i)).data());
  const nanoflann::KDTreeEigenMatrixAdaptor<Points> tree(3, points);
  std::vector<Eigen::Index> nearest(std::min<std::size_t>(count + 1, fixes.size()));
  std::vector<double> squared_distances(nearest.size());
  std::vector<double> reaches;
  reaches.reserve(fixes.size());
  for (const auto& [position, image] : fixes) {
    tree.query(position.data(), nearest.size(), nearest.data(), squared_distances.data());
    reaches.push_back(std::sqrt(squared_distances.back()));
    for (const Eigen::Index other : nearest) {
      if (fixes[other].second != image) pairs.push_back(PairOf(image, fixes[other].second));
    }
  }
  std::vector<double> sorted = reaches;
  std::ranges::sort(sorted);

  std::vector<bool> placed(images.size());
  for (std::size_t i = 0; i < fixes.size(); ++i) {
    // Among no more than `count` fixes, all are neighbours and none says anything.
    placed[fixes[i].second] =
        std::ssize(fixes) > count && reaches[i] <= kOutlierSpacings * sorted[sorted.size() / 2];
  }
  std::vector<std::size_t> unplaced;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!placed[i]) unplaced.push_back(i);
  }
  return unplaced;
}

void WishByPosition(const Collection& images, const PairingOptions& options, Wishes& wishes) {
  const std::vector<std::size_t> unplaced =
      AddPairsByPosition(images, 2 * options.neighbours, wishes.pairs);
  if (unplaced.empty()) return;
  wishes.by_appearance.insert(unplaced.begin(), unplaced.end());
  // So few positions make all their images neighbours, and there is nothing wrong with them.
  const std::size_t believable = BelievableFixes(images, 2 * options.neighbours).size();
  const std::size_t unusable = std::cmp_greater(believable, 2 * options.neighbours)
                                   ? unplaced.size()
                                   : images.size() - believable;
  if (unusable == 0) return;
  wishes.notices.push_back(
      fmt::format("{} of {} images have no usable position, and are paired by appearance", unusable,
                  images.size()));
}

RuleNeeds Needs(const PairingOptions& /*options*/) {
  return {.positions = true, .signatures = true, .later_rounds = true};
}

}  // namespace

extern const PairingRule kSpatialRule{"spatial", WishByPosition, Needs};

}  // namespace tiepoint
