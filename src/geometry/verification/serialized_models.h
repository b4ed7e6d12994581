#pragma once

// Packs a pair's two-view models into the numbers that the database stores, and unpacks them.

#include <optional>
#include <span>
#include <vector>

#include "geometry/verification/two_view_fit.h"

namespace tiepoint {

std::vector<double> SerializeModels(TwoViewModels models);

// Returns nothing if the numbers are damaged.
std::optional<TwoViewModels> DeserializeModels(PairKind kind, std::span<const double> packed);

}  // namespace tiepoint
