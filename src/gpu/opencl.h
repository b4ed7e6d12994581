#pragma once

// Owners of OpenCL 1.2's programs, kernels, queues and memory. The OpenCL library is loaded on
// first use, so Tiepoint runs without it until a device is asked for.

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpu/memory_budget.h"

namespace tiepoint::opencl {

struct OpenClDeviceInfo {
  std::string name;
  std::string platform;
  std::size_t memory_bytes = 0;
  // The names of the device's extensions, with a space before and after each.
  std::string extensions;
  // Ten times the compute capability of a device of NVIDIA's driver, and 0 for any other.
  int nvidia_compute_capability = 0;

  bool HasExtension(const std::string& extension) const {
    return extensions.find(' ' + extension + ' ') != std::string::npos;
  }
};

// The usable OpenCL devices of this machine, or the reason why there are none.
struct OpenClDeviceList {
  // GPUs come first. A device is named by its index in this list.
  std::vector<OpenClDeviceInfo> devices;
  // A message for the user, which is set only if `devices` is empty.
  std::string why_no_devices;
};

// Lists the devices of all platforms. The first call makes the list, and later calls return the
// same one.
const OpenClDeviceList& ListOpenClDevices();

// Returns one device of that list. Throws, with the cause, if there is none with this index.
const OpenClDeviceInfo& OpenClDeviceAt(int index);

// An owning pointer to an OpenCL object. Its type is erased, so that this header needs none of
// OpenCL's.
using OpenClObjectHandle = std::unique_ptr<void, void (*)(void*)>;

// The context of one device, which all its programs share because it is slow to create.
struct OpenClContext;

// A program that has been compiled for one device.
class OpenClProgram {
 public:
  // Returns `source` compiled for the device with the compiler's `options`. It is compiled once in
  // a process, and recognised by its address. Throws, with the cause, if it cannot be compiled.
  static const OpenClProgram& For(int device, const char* source,
                                  const std::string& options = "-cl-std=CL1.2");

 private:
  friend class OpenClKernel;
  friend class OpenClQueue;
  OpenClProgram(const OpenClContext& context, const char* source, const std::string& options);

  const OpenClContext* context_;
  OpenClObjectHandle program_;
};

// One kernel of a program. It holds the arguments of its next launch, so each thread needs its own.
class OpenClKernel {
 public:
  OpenClKernel(const OpenClProgram& program, const char* name);

 private:
  friend class OpenClQueue;
  OpenClObjectHandle kernel_;
};

// Uninitialised device memory that only ever grows. An empty one reaches a kernel as a null
// pointer.
class UntypedOpenClBuffer {
  friend class OpenClQueue;
  gpu::MemoryBudget::ChargeToken budget_charge_;
  OpenClObjectHandle memory_{nullptr, nullptr};
  std::size_t capacity_bytes_ = 0;
};

// Device memory for elements of type T, which an OpenClQueue allocates, fills and reads.
template <class T>
class OpenClBuffer : public UntypedOpenClBuffer {};

// A command queue, which runs its work in order. Uploads and downloads return when they are
// complete.
class OpenClQueue {
 public:
  explicit OpenClQueue(const OpenClProgram& program);

  // Makes room for `count` elements in the buffer. Growing discards its contents.
  template <class T>
  void Reserve(OpenClBuffer<T>& buffer, std::size_t count) const {
    ReserveBytes(buffer, count * sizeof(T));
  }

  // Copies the values to the start of the buffer, which grows if it must.
  template <class T>
  void Upload(std::span<const T> values, OpenClBuffer<T>& to) const {
    UploadBytes(std::as_bytes(values), to);
  }

  // Copies rows of `row_bytes`, which begin `pitch_bytes` apart, to the buffer without their gaps.
  void UploadRows(const void* first_row, std::size_t row_bytes, std::size_t pitch_bytes,
                  std::size_t rows, OpenClBuffer<std::byte>& to) const;

  // Queues a copy of the first `count` elements of `from` into `to`, from its element `offset` on.
  template <class T>
  void Copy(const OpenClBuffer<T>& from, std::size_t count, OpenClBuffer<T>& to,
            std::size_t offset) const {
    CopyBytes(from, count * sizeof(T), to, offset * sizeof(T));
  }

  // Fills `values` from the start of the buffer, once all queued work is done.
  template <class T>
  void Download(const OpenClBuffer<T>& from, std::span<T> values) const {
    DownloadBytes(from, std::as_writable_bytes(values));
  }

  // Queues a kernel on a grid of `groups` work-groups across and down, each a row of `group_size`
  // work items. An OpenClBuffer among the arguments reaches the kernel as a pointer.
  template <class... Arguments>
  void Launch(const OpenClKernel& kernel, std::array<int, 2> groups, int group_size,
              const Arguments&... arguments) const {
    int index = 0;
    (SetArgument(kernel, index++, arguments), ...);
    Enqueue(kernel, groups, group_size);
  }

 private:
  template <class T>
  static void SetArgument(const OpenClKernel& kernel, int index, const T& value) {
    if constexpr (std::is_base_of_v<UntypedOpenClBuffer, T>) {
      SetArgument(kernel, index, value.memory_.get());
    } else {
      SetArgumentBytes(kernel, index, std::as_bytes(std::span(&value, 1)));
    }
  }

  static void SetArgumentBytes(const OpenClKernel& kernel, int index,
                               std::span<const std::byte> bytes);
  void Enqueue(const OpenClKernel& kernel, std::array<int, 2> groups, int group_size) const;
  void ReserveBytes(UntypedOpenClBuffer& memory, std::size_t bytes) const;
  void UploadBytes(std::span<const std::byte> bytes, UntypedOpenClBuffer& to) const;
  void CopyBytes(const UntypedOpenClBuffer& from, std::size_t bytes, UntypedOpenClBuffer& to,
                 std::size_t offset_bytes) const;
  void DownloadBytes(const UntypedOpenClBuffer& from, std::span<std::byte> bytes) const;

  void* context_;
  std::shared_ptr<void> queue_;
};

}  // namespace tiepoint::opencl
