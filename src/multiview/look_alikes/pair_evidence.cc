#include "multiview/look_alikes/pair_evidence.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <numbers>

#include "base/openmp_for.h"

namespace tiepoint {
namespace {

// A cell counts half if the pair that matches best there has this many inliers in it.
constexpr float kInliersOfHalfCell = 5;

// This has a pair's inliers in each cell of one image, up to 255.
using CellCounts = std::array<std::uint8_t, kGridCellsPerImage>;

// What all of an image's pairs have in each of its cells.
struct ImageCells {
  void Add(const CellCounts& counts) {
    for (int cell = 0; cell < kGridCellsPerImage; ++cell) {
      most[cell] = std::max(most[cell], counts[cell]);
      sum_of_roots[cell] += std::sqrt(static_cast<float>(counts[cell]));
    }
  }

  CellCounts most = {};
  std::array<float, kGridCellsPerImage> sum_of_roots = {};
};

float WeightOfCell(float inliers) { return inliers / (inliers + kInliersOfHalfCell); }

std::array<CellCounts, 2> CountInliersByCell(const MatchGraph& graph, const MatchedPair& pair) {
  std::array<CellCounts, 2> counts = {};
  for (const Match match : pair.UnguidedInliers()) {
    const auto [from, to] = CellsOf(graph, pair, match);
    counts[0][from] += counts[0][from] < UINT8_MAX ? 1 : 0;
    counts[1][to] += counts[1][to] < UINT8_MAX ? 1 : 0;
  }
  return counts;
}

// A pair has a share of a cell by the root of its inliers, so that a sparse match counts nearly as
// a dense one. A cell in which N pairs have a full share gives each 1 / N^2.
double DistinctivenessIn(const ImageCells& image, const CellCounts& counts) {
  float sum = 0;
  for (int cell = 0; cell < kGridCellsPerImage; ++cell) {
    if (counts[cell] == 0) continue;
    const float most = image.most[cell];
    const float roots = image.sum_of_roots[cell];
    sum +=
        WeightOfCell(most) * std::sqrt(most * static_cast<float>(counts[cell])) / (roots * roots);
  }
  return sum;
}

// Returns a bit for each column of each row, which is set if the cell or one beside it has a match.
// The margin allows for parallax, and for the map's error.
std::array<std::uint32_t, kGridCellsAcross> CellsNearMatches(const CellCounts& counts) {
  std::array<std::uint32_t, kGridCellsAcross> near = {};
  for (int row = 0; row < kGridCellsAcross; ++row) {
    std::uint32_t bits = 0;
    for (int column = 0; column < kGridCellsAcross; ++column)
      bits |= (counts[row * kGridCellsAcross + column] > 0 ? 1U : 0U) << column;
    for (int beside = std::max(row - 1, 0); beside < std::min(row + 2, kGridCellsAcross); ++beside)
      near[beside] |= bits | bits << 1 | bits >> 1;
  }
  return near;
}

// Returns the turn about the vertical between two spherical photos, as a map between their grids.
auto FitTurnOfSphere(std::span<const CellMatch> matches) {
  constexpr float kRadiansPerColumn = 2 * std::numbers::pi_v<float> / kGridCellsAcross;
  std::complex<float> sum = 0;
  for (const auto [from, to] : matches)
    sum += std::polar(1.0F, kRadiansPerColumn * (PositionOfCell(to) - PositionOfCell(from)).x());
  const auto columns = static_cast<int>(std::lround(std::arg(sum) / kRadiansPerColumn));
  return [columns](int cell) {
    return PositionOfCell(cell / kGridCellsAcross * kGridCellsAcross +
                          (cell + kGridCellsAcross + columns) % kGridCellsAcross);
  };
}

// `position_in_other` takes a cell to where the other image's grid should show the same.
template <class Map>
double MismatchIn(const ImageCells& image, const CellCounts& counts, const Map& position_in_other,
                  const ImageCells& other) {
  const std::array<std::uint32_t, kGridCellsAcross> near = CellsNearMatches(counts);
  float sum = 0;
  for (int cell = 0; cell < kGridCellsPerImage; ++cell) {
    if ((near[cell / kGridCellsAcross] >> (cell % kGridCellsAcross) & 1) != 0) continue;
    const Eigen::Array2f there = position_in_other(cell);
    if (!((there >= 0).all() && (there <= kGridCellsAcross - 1).all())) continue;
    const Eigen::Array2i nearest = (there + 0.5F).cast<int>();
    sum += WeightOfCell(
        std::min(image.most[cell], other.most[nearest.y() * kGridCellsAcross + nearest.x()]));
  }
  return sum;
}

}  // namespace

std::vector<PairEvidence> MeasurePairEvidence(const MatchGraph& graph, int threads) {
  const std::vector<MatchedPair>& pairs = graph.pairs();
  std::vector<std::array<CellCounts, 2>> counts(pairs.size());
  OpenMpParallelForInChunks(pairs.size(), threads, [&](std::size_t i) {
    counts[i] = CountInliersByCell(graph, pairs[i]);
  });
  std::vector<ImageCells> images(graph.image_count());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    images[pairs[i].first].Add(counts[i][0]);
    images[pairs[i].second].Add(counts[i][1]);
  }
  std::vector<PairEvidence> evidence(pairs.size());
  OpenMpParallelForInChunks(pairs.size(), threads, [&](std::size_t i) {
    const ImageCells& first = images[pairs[i].first];
    const ImageCells& second = images[pairs[i].second];
    const auto& [in_first, in_second] = counts[i];
    std::vector<CellMatch> sample = SampleCellMatches(graph, pairs[i]);
    evidence[i].distinctiveness =
        std::min(DistinctivenessIn(first, in_first), DistinctivenessIn(second, in_second));
    const bool is_spherical = AreOnSphere(graph.FeaturesOf(pairs[i].first));
    // No simple map leads from a spherical photo to an ordinary one.
    if (is_spherical != AreOnSphere(graph.FeaturesOf(pairs[i].second))) return;
    if (!is_spherical) evidence[i].main_motion = FitMainMotion(sample);
    const auto mismatch_in = [&](const ImageCells& image, const CellCounts& its_counts,
                                 const ImageCells& other) {
      if (is_spherical) return MismatchIn(image, its_counts, FitTurnOfSphere(sample), other);
      const CellMotion motion = FitMotion(sample);
      return MismatchIn(
          image, its_counts,
          [&](int cell) -> Eigen::Vector2f { return motion * PositionOfCell(cell); }, other);
    };
    evidence[i].mismatch = mismatch_in(first, in_first, second);
    for (auto& [from, to] : sample) std::swap(from, to);
    evidence[i].mismatch += mismatch_in(second, in_second, first);
  });
  return evidence;
}

}  // namespace tiepoint
