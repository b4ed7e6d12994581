#pragma once

#include <cstdint>

namespace tiepoint {

enum class Backend : std::uint8_t { kCpu, kCuda, kOpenCl };

struct Device {
  Backend backend = Backend::kCpu;
  int index = 0;  // Among the devices of its back end.
};

}  // namespace tiepoint
