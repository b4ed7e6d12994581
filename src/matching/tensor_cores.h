#pragma once

#include <cstdint>

namespace tiepoint {

// Whether the CUDA matcher may use a GPU's tensor cores. Without them it searches as it does on a
// card that has none, so that tests and benchmarks can run that search on any card. For OpenCL, it
// decides likewise whether an instruction for products of packed bytes is used.
enum class TensorCores : std::uint8_t { kUsedIfPresent, kUnused };

}  // namespace tiepoint
