#include "gpu/runtime.h"

#include "base/fail.h"

namespace tiepoint::gpu {

void Check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next check of a launch would report this error again.
  Fail("CUDA failed while {}: {}", doing, cudaGetErrorString(status));
}

Stream::Stream(int device) : device_(device), stream_(nullptr, cudaStreamDestroy) {
  MakeDeviceCurrent();
  cudaStream_t stream = nullptr;
  Check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  stream_.reset(stream);
}

void Stream::MakeDeviceCurrent() const { Check(cudaSetDevice(device_), "selecting the GPU"); }

void Stream::Synchronize() const {
  Check(cudaGetLastError(), "launching a kernel");
  Check(cudaStreamSynchronize(get()), "running kernels");
}

void* DeviceMemory::Allocate(std::size_t bytes) {
  void* data = nullptr;
  Check(cudaMalloc(&data, bytes), fmt::format("allocating {} MiB on the GPU", bytes >> 20).c_str());
  return data;
}

void* PinnedMemory::Allocate(std::size_t bytes) {
  void* data = nullptr;
  Check(cudaMallocHost(&data, bytes), "allocating pinned host memory");
  return data;
}

}  // namespace tiepoint::gpu
