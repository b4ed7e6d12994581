#include "pipeline/pairs/geometry_results.h"

#include <algorithm>
#include <cmath>

#include "base/floor_within.h"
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

// The serialised models begin with five flags: whether the epipolar matrix comes from the pose, and
// whether there is an epipolar matrix, a pose, a homography and a pure rotation.
constexpr std::size_t kSerializedModelFlagCount = 5;

// Returns the numbers of the models that are present, in their serialised order. Matrices are
// column-major.
std::vector<std::span<double>> CoefficientArraysOf(TwoViewModels& models) {
  std::vector<std::span<double>> parts;
  const auto add = [&](auto& matrix) { parts.emplace_back(matrix.data(), matrix.size()); };
  if (models.fundamental) add(models.fundamental->matrix);
  if (models.pose) {
    add(models.pose->rotation);
    add(models.pose->translation);
  }
  if (models.homography) add(models.homography->matrix);
  if (models.pure_rotation) {
    add(models.pure_rotation->rotation);
    parts.emplace_back(&models.pure_rotation->focal_scale, 1);
  }
  return parts;
}

std::vector<double> SerializeModels(TwoViewModels models) {
  std::vector<double> packed;
  for (const bool flag :
       {models.fundamental_is_from_pose, models.fundamental.has_value(), models.pose.has_value(),
        models.homography.has_value(), models.pure_rotation.has_value()}) {
    packed.push_back(flag ? 1 : 0);
  }
  for (const std::span<double> part : CoefficientArraysOf(models))
    packed.insert(packed.end(), part.begin(), part.end());
  return packed;
}

std::optional<TwoViewModels> DeserializeModels(PairKind kind, std::span<const double> packed) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (packed.size() <= kSerializedModelFlagCount || !std::ranges::all_of(packed, is_finite))
    return std::nullopt;
  TwoViewModels models{.kind = kind, .fundamental_is_from_pose = packed[0] != 0};
  if (packed[1] != 0) models.fundamental.emplace();
  if (packed[2] != 0) models.pose.emplace();
  if (packed[3] != 0) models.homography.emplace();
  if (packed[4] != 0) models.pure_rotation.emplace();
  std::span<const double> rest = packed.subspan(kSerializedModelFlagCount);
  for (const std::span<double> part : CoefficientArraysOf(models)) {
    if (rest.size() < part.size()) return std::nullopt;
    std::ranges::copy(rest.first(part.size()), part.begin());
    rest = rest.subspan(part.size());
  }
  if (!rest.empty()) return std::nullopt;
  return models;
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
