#include "gpu/devices.h"

#include <algorithm>
#include <array>

#include "base/fail.h"

#if TIEPOINT_HAS_CUDA
#include "gpu/cuda.h"
#endif

namespace tiepoint::gpu {

bool HasIntegerTensorCores(const CudaDevice& device) {
  if (device.major != 7 || device.minor != 5) return device.major > 7;
  // The smallest Turing chips, TU116 and TU117, run the tensor cores' instructions on other units.
  // CUDA reports no difference, so their cards are known by name. No more are being made.
  constexpr std::array kCardsWithout{"GTX 16", "MX450", "MX550", "T400",  "T500",    "T550",
                                     "T600",   "T1000", "T1200", "T2000", "CMP 30HX"};
  return std::ranges::none_of(
      kCardsWithout, [&](const char* name) { return device.name.find(name) != std::string::npos; });
}

#if TIEPOINT_HAS_CUDA

namespace {

// Explains to the user why cudaGetDeviceCount(), which returned `status`, found no device.
std::string ExplainMissingCudaDevice(cudaError_t status) {
  if (status == cudaSuccess || status == cudaErrorNoDevice) return "no NVIDIA GPU was found";
  if (status != cudaErrorInsufficientDriver) return cudaGetErrorString(status);
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  constexpr int kToolkit = CUDART_VERSION / 1000;
  return fmt::format(
      "the NVIDIA driver supports CUDA {}, but this build needs CUDA {}; update the driver{}",
      driver / 1000, kToolkit,
      kToolkit > 12 && driver / 1000 == 12 ? ", or use the wheel or a build with CUDA 12" : "");
}

}  // namespace

CudaDevice DescribeCudaDevice(int index) {
  cudaDeviceProp device{};
  ThrowIfCudaFailed(cudaGetDeviceProperties(&device, index), "reading a GPU's properties");
  return {index, device.name, device.major, device.minor, device.totalGlobalMem};
}

CudaDeviceList ListCudaDevices() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess || count == 0) return {{}, ExplainMissingCudaDevice(status)};
  CudaDeviceList survey;
  for (int index = 0; index < count; ++index) {
    try {
      survey.devices.push_back(DescribeCudaDevice(index));
    } catch (const Error& error) {
      // The card is skipped, so that one broken card does not hide the others.
      survey.why_no_devices = error.what();
    }
  }
  if (!survey.devices.empty()) survey.why_no_devices.clear();
  return survey;
}

void OpenCudaDevice(int index) {
  ThrowIfCudaFailed(cudaSetDevice(index), "opening the GPU");
  if (BuildHasCodeForCurrentDevice()) return;
  const CudaDevice device = DescribeCudaDevice(index);
  Fail("this build has no code for the {} (compute capability {}.{})", device.name, device.major,
       device.minor);
}

#else

CudaDeviceList ListCudaDevices() { return {{}, "this build was made without CUDA"}; }

CudaDevice DescribeCudaDevice(int /*index*/) { throw Error(ListCudaDevices().why_no_devices); }

void OpenCudaDevice(int /*index*/) { throw Error(ListCudaDevices().why_no_devices); }

#endif

}  // namespace tiepoint::gpu
