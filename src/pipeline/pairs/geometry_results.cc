#include "pipeline/pairs/geometry_results.h"

#include <cstdint>
#include <iterator>

#include "base/floor_within.h"
#include "geometry/verification/serialized_models.h"
#include "geometry/verification/stored_geometry.h"

namespace tiepoint {
namespace {

// Returns a bit for each of an image's 8 by 8 cells that holds one of the inliers.
std::uint64_t GridMaskOfInliers(const Matches& inliers, std::uint32_t Match::* side,
                                const View& view) {
  constexpr int kCellsAcross = 8;
  const auto cell_of = [](float position, int size) {
    return FloorWithin(position * kCellsAcross / size, kCellsAcross - 1);
  };
  std::uint64_t cells = 0;
  for (const Match& match : inliers) {
    const Keypoint& point = view.keypoints[match.*side];
    const int row = cell_of(point.y, view.camera->height);
    cells |= std::uint64_t{1} << (row * kCellsAcross + cell_of(point.x, view.camera->width));
  }
  return cells;
}

}  // namespace

PairGeometryResults ToGeometryResults(const PairViews& pair, const Verification& verified,
                                      const Verification& guided, const Recipes& recipes) {
  const Hash inputs = pair.inputs.Digest();
  const Matches& all_inliers = guided.geometry.inliers;
  PairGeometryResults results{
      .outcome = verified.outcome,
      .counts = guided.counts,
      .inlier_grid_masks = {GridMaskOfInliers(all_inliers, &Match::first, *pair.first),
                            GridMaskOfInliers(all_inliers, &Match::second, *pair.second)},
      .verified_provenance = {recipes.verification, inputs}};
  if (verified.outcome != PairOutcome::kVerified) return results;
  results.verified = verified.geometry;
  results.serialized_models = SerializeModels(verified.models);
  results.guided_provenance = {recipes.guided, inputs};
  results.guided = guided.geometry;
  Matches& added = results.guided.inliers;
  added.erase(added.begin(), added.begin() + std::ssize(verified.geometry.inliers));
  return results;
}

std::optional<Verification> ToVerification(const PairViews& pair, PairGeometryResults stored) {
  const std::optional<TwoViewModels> models =
      DeserializeModels(stored.verified.kind, stored.serialized_models);
  if (!models) return std::nullopt;
  // The stored matrices may have been turned round twice, which rounds them, so they are made anew.
  Verification verification{
      .outcome = PairOutcome::kVerified,
      .geometry = ToPixelGeometry(*models, *pair.first->camera, *pair.second->camera),
      .counts = stored.counts,
      .models = *models};
  verification.geometry.inliers = std::move(stored.verified.inliers);
  verification.counts.guided = PairMatchCounts().guided;
  return verification;
}

}  // namespace tiepoint
