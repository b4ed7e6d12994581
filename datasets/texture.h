#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace tiepoint::datasets {

// Octaves of noise around 0.5, each turned against the last; the coarsest has cells of one unit.
// Those finer than a pixel's `footprint` fade out, not to alias.
double Texture(Eigen::Vector2d at, std::uint32_t texture, double footprint);

std::uint8_t ToGrey(double shade);

}  // namespace tiepoint::datasets
