// The steps of SIFT's deep search on the CPU; deep_search.h has the method.

#include "features/sift/cpu.h"

namespace tiepoint::sift {
namespace {

constexpr auto kIncrement = [](int& counter) { ++counter; };

}  // namespace

TileHistograms MeasureTiles(const ScaleSpace& space, const KeypointConstraints& constraints) {
  TileHistograms histograms{};
  for (int tile = 0; tile < LevelTileCount(space); ++tile)
    MeasureTile(space, constraints, tile, histograms, kIncrement);
  return histograms;
}

void AppendDeepExtrema(const ScaleSpace& space, const DeepSearchPlan& plan,
                       std::span<const ScaleSpaceExtremum> deep_extrema,
                       std::vector<ScaleSpaceExtremum>& extrema) {
  SpreadGrid grid{};
  for (const ScaleSpaceExtremum& extremum : deep_extrema) {
    const DeepExtremumKind kind = JudgeDeepExtremum(space, plan, extremum);
    if (kind == DeepExtremumKind::kStrong) extrema.push_back(extremum);
    if (kind == DeepExtremumKind::kFaint) grid.CountFaint(space, extremum, kIncrement);
  }
  for (const ScaleSpaceExtremum& extremum : extrema) grid.CountStrong(space, extremum, kIncrement);

  const int level = grid.FillLevel(plan.enough_extrema);
  std::array<int, kSpreadCells> lowest_kept_bins;
  for (int cell = 0; cell < kSpreadCells; ++cell)
    lowest_kept_bins[cell] = grid.LowestKeptBin(cell, level);
  for (const ScaleSpaceExtremum& extremum : deep_extrema) {
    if (JudgeDeepExtremum(space, plan, extremum) == DeepExtremumKind::kFaint &&
        SalienceBinOf(space, extremum) >= lowest_kept_bins[SpreadCellOf(space, extremum)]) {
      extrema.push_back(extremum);
    }
  }
}

}  // namespace tiepoint::sift
