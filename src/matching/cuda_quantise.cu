// Quantises float descriptors where a network has left them, so that only bytes cross the bus.

#include "gpu/cuda.h"
#include "matching/quantise.h"
#include "matching/quantise_math.h"

namespace tiepoint {
namespace {

constexpr int kQuantisingThreadsPerBlock = 32;

// Split: a thread per descriptor, in small blocks so that a few thousand fill the device.
// Bound: the latency of each thread's local memory.
__global__ void QuantiseRows(const float* descriptors, int count, int width, std::int8_t* rows) {
  const int row = blockIdx.x * kQuantisingThreadsPerBlock + threadIdx.x;
  if (row < count) QuantiseDescriptor(descriptors + row * width, width, rows + row * kLearnedSize);
}

// Gives the calling thread its current device back, on which the caller's own library may rely.
class CurrentDeviceRestorer {
 public:
  CurrentDeviceRestorer() { gpu::ThrowIfCudaFailed(cudaGetDevice(&device_), "finding the device"); }
  ~CurrentDeviceRestorer() { cudaSetDevice(device_); }

 private:
  int device_ = 0;
};

}  // namespace

void QuantiseOnCuda(const FloatDescriptorView& descriptors, LearnedDescriptor* host_rows) {
  cudaPointerAttributes memory{};
  gpu::ThrowIfCudaFailed(cudaPointerGetAttributes(&memory, descriptors.data),
                         "locating the descriptors");
  if (memory.type == cudaMemoryTypeUnregistered) throw Error("the descriptors are not on a GPU");
  const CurrentDeviceRestorer restorer;
  const gpu::CudaStream stream(memory.device);
  stream.MakeDeviceCurrent();
  stream.WaitForDefaultStreamOf(memory.device);
  const int count = static_cast<int>(descriptors.count);
  gpu::DeviceBuffer<LearnedDescriptor> rows;
  QuantiseRows<<<DivideRoundingUp(count, kQuantisingThreadsPerBlock), kQuantisingThreadsPerBlock, 0,
                 stream.get()>>>(descriptors.data, count, static_cast<int>(descriptors.width),
                                 reinterpret_cast<std::int8_t*>(rows.Reserve(count)));
  stream.Copy(host_rows, rows.data(), count);
  stream.Synchronize();
}

}  // namespace tiepoint
