#pragma once

#include <cstdint>

namespace tiepoint {

enum class Backend : std::uint8_t { kCpu, kCuda };

struct Device {
  Backend backend = Backend::kCpu;
  int index = 0;  // Of the CUDA device.
};

}  // namespace tiepoint
