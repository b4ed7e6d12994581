#pragma once

#include <cstdint>

namespace tiepoint {

// Which kernel a GPU's plain search uses. The fallback lets tests and benchmarks run, on any card,
// the search of the least capable ones. With CUDA it uses no tensor cores, and with OpenCL no
// instruction for products of packed bytes.
enum class SearchKernel : std::uint8_t { kFastest, kFallback };

}  // namespace tiepoint
