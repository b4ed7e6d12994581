#pragma once

// Checks the threads and the device that a caller of the library asks for.

#include "base/allowance.h"
#include "base/fail.h"
#include "pipeline/runtime/device_choice.h"
#include "pipeline/runtime/runtime.h"

namespace tiepoint {

inline int ResolveThreadCount(int requested) {
  RequireWithin("threads", requested, 0, kMaxThreads);
  return requested > 0 ? requested : AvailableCores();
}

inline Device OpenRequestedDevice(Device device) {
  Require(device.index >= 0, "device", device.index, "numbered from 0");
  return OpenDevices({&device, 1}).front().info.device;
}

}  // namespace tiepoint
