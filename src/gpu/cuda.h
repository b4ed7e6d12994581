#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "gpu/memory_budget.h"

namespace tiepoint::gpu {

// Throws an Error that says what was being done, unless `status` is success.
void Check(cudaError_t status, const char* doing);

bool BuildHasCodeForCurrentDevice();

int MultiprocessorCount(int device);

class Stream {
 public:
  explicit Stream(int device);

  cudaStream_t get() const { return stream_.get(); }

  // The current device is a property of the thread, so every entry point calls this first.
  void MakeDeviceCurrent() const;

  // Both also report any launch that failed since the last call. The first spins, and so returns
  // some tens of microseconds sooner.
  void Synchronize() const;
  void SleepUntilIdle() const;

  // What is queued from now on starts after all that `other` holds.
  void WaitFor(const Stream& other) const;
  // Throws unless that device is its own.
  void WaitForDefaultStreamOf(int device) const;

  template <class T>
  void Copy(T* to, const T* from, std::size_t count) const {
    Check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, get()), "copying");
  }

  template <class T>
  void Zero(T* data, std::size_t count) const {
    Check(cudaMemsetAsync(data, 0, count * sizeof(T), get()), "clearing memory");
  }

 private:
  int device_;
  std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_;
  std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)> event_;
};

// Work that was queued once, and is replayed by one call with the same arguments and addresses.
class Graph {
 public:
  // Records, and does not run, what `queue` puts into `stream` and into streams that wait for it.
  Graph(const Stream& stream, const std::function<void()>& queue);

  void Launch(const Stream& stream) const;

 private:
  std::unique_ptr<CUgraphExec_st, cudaError_t (*)(cudaGraphExec_t)> graph_;
};

struct DeviceMemory {
  static constexpr bool kOnDevice = true;
  static void* Allocate(std::size_t bytes);
  void operator()(void* data) const noexcept { cudaFree(data); }
};

// Host memory that the device reads and writes directly.
struct PinnedMemory {
  static constexpr bool kOnDevice = false;
  static void* Allocate(std::size_t bytes);
  void operator()(void* data) const noexcept { cudaFreeHost(data); }
};

// Uninitialised, move-only scratch memory that only ever grows.
template <class T, class Memory>
class Buffer {
 public:
  // Growing discards the contents. No queued work may still use them.
  T* Reserve(std::size_t count) {
    if (count > capacity_) {
      data_.reset();
      capacity_ = 0;
      charge_.reset();
      MemoryBudget::Charge charge =
          Memory::kOnDevice ? MemoryBudget::Take(count * sizeof(T)) : nullptr;
      data_.reset(static_cast<T*>(Memory::Allocate(count * sizeof(T))));
      charge_ = std::move(charge);
      capacity_ = count;
    }
    return data();
  }

  T* data() const { return data_.get(); }
  std::size_t capacity() const { return capacity_; }

 private:
  MemoryBudget::Charge charge_;
  std::unique_ptr<T, Memory> data_;
  std::size_t capacity_ = 0;
};

template <class T>
using DeviceBuffer = Buffer<T, DeviceMemory>;
template <class T>
using PinnedBuffer = Buffer<T, PinnedMemory>;

}  // namespace tiepoint::gpu
