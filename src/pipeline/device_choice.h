#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tiepoint/device.h"

namespace tiepoint {

// From "auto", which gives nothing, "cpu", "cuda[:N]" or "opencl[:N]". Throws an OptionError.
std::optional<Device> ParseDevice(std::string_view text);

struct DeviceInfo {
  Device device;
  std::string name;  // As ParseDevice() takes it.
  std::string description;
};

struct DeviceList {
  std::vector<DeviceInfo> devices;  // The CPU first.
  std::string why_no_cuda;
  std::string why_no_opencl;
};

DeviceList ListDevices();

struct OpenedDevice {
  DeviceInfo info;
  std::string why_no_gpu;  // Set if a GPU would have been preferred.
};

// Without a wish, the first CUDA GPU that works, or else the CPU. A wish that cannot be met is an
// error.
OpenedDevice OpenDevice(std::optional<Device> wish);

}  // namespace tiepoint
