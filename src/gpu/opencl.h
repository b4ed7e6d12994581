#pragma once

// Owners of OpenCL 1.2's handles. The library is loaded on first use, so nothing else needs it.

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/memory_budget.h"

namespace tiepoint::opencl {

struct DeviceInfo {
  std::string name;
  std::string platform;
  std::size_t memory_bytes = 0;
};

struct Survey {
  std::vector<DeviceInfo> devices;  // GPUs first; a device's index is its place here.
  std::string why_none;             // Set if there are no devices.
};

const Survey& SurveyDevices();

using Handle = std::unique_ptr<void, void (*)(void*)>;

class Program {
 public:
  // Compiles `source` for the device once in a process. Throws, with the cause, if it cannot.
  static const Program& For(int device, const char* source);

 private:
  friend class Kernel;
  friend class Queue;
  Program(int device, const char* source);
  std::shared_ptr<void> NewQueue() const;

  void* device_;
  Handle context_;
  Handle program_;
  // Set on a CPU, where one kernel takes every core anyway. PoCL may abort if a kernel runs in two
  // queues at once with different sizes.
  std::shared_ptr<void> only_queue_;
};

// One per thread, since it holds its arguments.
class Kernel {
 public:
  Kernel(const Program& program, const char* name);

 private:
  friend class Queue;
  Handle kernel_;
};

// Uninitialised device memory that only ever grows. An empty one reaches a kernel as null.
class Memory {
  friend class Queue;
  gpu::MemoryBudget::Charge charge_;
  Handle memory_{nullptr, nullptr};
  std::size_t bytes_ = 0;
};

template <class T>
class Buffer : public Memory {};

// Runs its work in order. Uploads and downloads return when they are complete.
class Queue {
 public:
  explicit Queue(const Program& program);

  // Growing discards the contents.
  template <class T>
  void Reserve(Buffer<T>& buffer, std::size_t count) const {
    ReserveBytes(buffer, count * sizeof(T));
  }

  template <class T>
  void Upload(std::span<const T> values, Buffer<T>& to) const {
    UploadBytes(std::as_bytes(values), to);
  }

  template <class T>
  void Download(const Buffer<T>& from, std::span<T> values) const {
    DownloadBytes(from, std::as_writable_bytes(values));
  }

  // `groups` across and down, each a row of `items`.
  template <class... Arguments>
  void Launch(const Kernel& kernel, std::array<int, 2> groups, int items,
              const Arguments&... arguments) const {
    int index = 0;
    (SetArgument(kernel, index++, arguments), ...);
    Enqueue(kernel, groups, items);
  }

 private:
  template <class T>
  static void SetArgument(const Kernel& kernel, int index, const T& value) {
    if constexpr (std::is_base_of_v<Memory, T>) {
      SetArgument(kernel, index, value.memory_.get());
    } else {
      SetBytes(kernel, index, std::as_bytes(std::span(&value, 1)));
    }
  }

  static void SetBytes(const Kernel& kernel, int index, std::span<const std::byte> bytes);
  void Enqueue(const Kernel& kernel, std::array<int, 2> groups, int items) const;
  void ReserveBytes(Memory& memory, std::size_t bytes) const;
  void UploadBytes(std::span<const std::byte> bytes, Memory& to) const;
  void DownloadBytes(const Memory& from, std::span<std::byte> bytes) const;

  void* context_;
  std::shared_ptr<void> queue_;
};

}  // namespace tiepoint::opencl
