#include "geometry/verification/serialized_models.h"

#include <algorithm>
#include <cmath>

namespace tiepoint {
namespace {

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

}  // namespace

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

}  // namespace tiepoint
