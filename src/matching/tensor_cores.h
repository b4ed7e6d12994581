#pragma once

#include <cstdint>

namespace tiepoint {

// Whether the CUDA matcher may use a GPU's tensor cores. Without them it searches as it does on a
// card that has none, so that tests and benchmarks can run that search on any card.
enum class TensorCores : std::uint8_t { kUsedIfPresent, kUnused };

}  // namespace tiepoint
