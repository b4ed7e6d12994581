#include "multiview/look_alikes/cell_motion.h"

#include <algorithm>

namespace tiepoint {
namespace {

constexpr std::size_t kMatchesForMotion = 96;
constexpr std::size_t kSeedsOfMainMotion = 4;
constexpr float kCellsAroundSeed = 4;

std::vector<CellMatch> SampleCellMatches(std::span<const FeatureSummary> first,
                                         std::span<const FeatureSummary> second,
                                         const MatchedPair& pair) {
  const Matches sample = SampleUnguidedInliers(pair, kMatchesForMotion);
  std::vector<CellMatch> cells(sample.size());
  std::ranges::transform(sample, cells.begin(), [&](Match match) {
    return CellMatch{first[match.first].cell, second[match.second].cell};
  });
  return cells;
}

}  // namespace

std::vector<CellMatch> SampleCellMatches(const MatchGraph& graph, const MatchedPair& pair) {
  return SampleCellMatches(graph.FeaturesOf(pair.first), graph.FeaturesOf(pair.second), pair);
}

CellMotion FitMotion(std::span<const CellMatch> matches) {
  Eigen::Vector2f mean_from = Eigen::Vector2f::Zero();
  Eigen::Vector2f mean_to = Eigen::Vector2f::Zero();
  for (const auto [from, to] : matches) {
    mean_from += PositionOfCell(from);
    mean_to += PositionOfCell(to);
  }
  mean_from /= static_cast<float>(matches.size());
  mean_to /= static_cast<float>(matches.size());
  // Both sums start with one cell of weight for a plain shift, so that matches along a line or in
  // one cell still give a motion.
  Eigen::Matrix2f scatter = Eigen::Matrix2f::Identity();
  Eigen::Matrix2f covariance = Eigen::Matrix2f::Identity();
  for (const auto [from, to] : matches) {
    const Eigen::Vector2f offset = PositionOfCell(from) - mean_from;
    scatter += offset * offset.transpose();
    covariance += (PositionOfCell(to) - mean_to) * offset.transpose();
  }
  CellMotion motion;
  motion.linear() = covariance * scatter.inverse();
  motion.translation() = mean_to - motion.linear() * mean_from;
  return motion;
}

// A fit to all matches would bend to reach two groups of them. So each fit starts from the matches
// around a seed that no earlier fit explains, and the one that most matches follow wins.
CellMotion FitMainMotion(std::span<const CellMatch> matches) {
  std::vector<CellMatch> best;
  std::vector<CellMatch> group;
  std::vector<CellMatch> unexplained(matches.begin(), matches.end());
  for (std::size_t i = 0; i < kSeedsOfMainMotion && !unexplained.empty(); ++i) {
    const CellMatch seed = unexplained[i * unexplained.size() / kSeedsOfMainMotion];
    group.clear();
    std::ranges::copy_if(matches, std::back_inserter(group), [&](CellMatch match) {
      return (PositionOfCell(match.from) - PositionOfCell(seed.from)).norm() <= kCellsAroundSeed &&
             (PositionOfCell(match.to) - PositionOfCell(seed.to)).norm() <= kCellsAroundSeed;
    });
    const CellMotion local = FitMotion(group);
    group.clear();
    std::ranges::copy_if(matches, std::back_inserter(group),
                         [&](CellMatch match) { return !IsStray(local, match); });
    std::erase_if(unexplained, [&](CellMatch match) { return !IsStray(local, match); });
    if (group.size() > best.size()) std::swap(best, group);
  }
  return FitMotion(best.empty() ? matches : best);
}

void RemoveStrays(std::span<const FeatureSummary> first, std::span<const FeatureSummary> second,
                  MatchedPair& pair) {
  if (AreOnSphere(first) || AreOnSphere(second)) return;
  const CellMotion motion = FitMainMotion(SampleCellMatches(first, second, pair));
  pair.KeepInliersIf([&](Match match) {
    return !IsStray(motion, {first[match.first].cell, second[match.second].cell});
  });
}

}  // namespace tiepoint
