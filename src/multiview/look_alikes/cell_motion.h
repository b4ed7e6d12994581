#pragma once

#include <Eigen/Geometry>
#include <optional>

#include "multiview/match_graph.h"

namespace tiepoint {

// The grid cells in which a match lies.
struct CellMatch {
  std::uint8_t from;
  std::uint8_t to;
};

inline CellMatch CellsOf(const MatchGraph& graph, const MatchedPair& pair, Match match) {
  return {graph.FeaturesOf(pair.first)[match.first].cell,
          graph.FeaturesOf(pair.second)[match.second].cell};
}

// Returns the cells of an even sample of the pair's unguided inliers.
std::vector<CellMatch> SampleCellMatches(const MatchGraph& graph, const MatchedPair& pair);

// Returns a cell's column and row.
inline Eigen::Vector2f PositionOfCell(int cell) {
  return Eigen::Vector2i(cell % kGridCellsAcross, cell / kGridCellsAcross).cast<float>();
}

// An affine map between two images' grids. It tells roughly where one image should show what the
// other does, with no need for cameras or depths.
using CellMotion = Eigen::AffineCompact2f;

// Tells whether these are the features of a spherical photo. No affine map holds for its pairs,
// whose matches lie all round, so they have no main motion and no strays.
inline bool AreOnSphere(std::span<const FeatureSummary> features) {
  return !features.empty() && features.front().is_on_sphere;
}

// Fits a motion to one or more matches, by least squares.
CellMotion FitMotion(std::span<const CellMatch> matches);

// Fits the motion that most of the matches follow.
CellMotion FitMainMotion(std::span<const CellMatch> matches);

// Tells whether a match is a stray, which does not follow its pair's main motion. It may be of a
// distant background. But along a row of equal houses, one epipolar geometry fits both the true
// matches and those with the next house.
inline bool IsStray(const std::optional<CellMotion>& motion, CellMatch match) {
  if (!motion) return false;
  constexpr float kMaxCellsOff = 4;
  const Eigen::Vector2f off = *motion * PositionOfCell(match.from) - PositionOfCell(match.to);
  return !(off.squaredNorm() <= kMaxCellsOff * kMaxCellsOff);
}

// Removes the strays from a pair's inliers, given the features of its two images.
void RemoveStrays(std::span<const FeatureSummary> first, std::span<const FeatureSummary> second,
                  MatchedPair& pair);

// Tells whether a sample has more strays than the usual few.
inline bool AreStraysSubstantial(std::size_t strays, std::size_t sample_size) {
  constexpr std::size_t kMinStrays = 8;
  constexpr double kMinShareOfStrays = 0.1;
  return strays >= kMinStrays && strays >= kMinShareOfStrays * sample_size;
}

}  // namespace tiepoint
