#pragma once

// Lists and opens CUDA devices. It needs no CUDA header, and works in a build without CUDA.

#include <cstddef>
#include <string>
#include <vector>

namespace tiepoint::gpu {

struct CudaDevice {
  int index = 0;
  std::string name;
  // The major and minor numbers of the compute capability.
  int major = 0;
  int minor = 0;
  std::size_t memory_bytes = 0;
};

// The CUDA devices of this machine, or the reason why there are none.
struct CudaDeviceList {
  std::vector<CudaDevice> devices;
  // A message for the user, which is set only if `devices` is empty.
  std::string why_no_devices;
};

// Lists the CUDA devices. It creates no context, and so is cheap.
CudaDeviceList ListCudaDevices();

// Returns what ListCudaDevices() does for one device. Throws if its properties cannot be read.
CudaDevice DescribeCudaDevice(int index);

// Returns whether the card has tensor cores that multiply bytes.
bool HasIntegerTensorCores(const CudaDevice& device);

// Creates the device's context, which takes about a quarter of a second. Throws, with the cause, if
// the device is missing or this build has no code for it.
void OpenCudaDevice(int index);

}  // namespace tiepoint::gpu
