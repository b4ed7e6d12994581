#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace tiepoint::gpu {

struct CudaDevice {
  int index = 0;
  std::string name;
  int major = 0;  // Compute capability.
  int minor = 0;
  std::size_t memory_bytes = 0;
};

struct CudaSurvey {
  std::vector<CudaDevice> devices;
  std::string why_none;  // Set if there are no devices.
};

// Cheap: creates no context.
CudaSurvey SurveyCudaDevices();

// Creates the device's context, which takes about a quarter of a second. Throws, with the cause, if
// the device is missing or this build has no code for it.
void OpenCudaDevice(int index);

}  // namespace tiepoint::gpu
