#include "gpu/opencl.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "base/shared_library.h"

namespace tiepoint::opencl {
namespace {

const SharedLibrary& OpenClSharedLibrary() {
  static const SharedLibrary library("libOpenCL.so.1", "OpenCL");
  return library;
}

// Looks an OpenCL function up by name in the library, which is loaded at run time.
#define TIEPOINT_CL(name) TIEPOINT_SYMBOL(OpenClSharedLibrary(), name)

// Throws unless `status` is success. `activity` completes the message "OpenCL failed while ...".
void ThrowIfOpenClFailed(cl_int status, const char* activity) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
      status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_HOST_MEMORY) {
    Fail<DeviceMemoryError>("OpenCL ran out of memory or other resources while {} (error {})",
                            activity, status);
  }
  if (status == CL_INVALID_WORK_GROUP_SIZE)
    Fail("the OpenCL device cannot run groups of as many work items as Tiepoint needs");
  Fail("OpenCL failed while {}: error {}", activity, status);
}

void Release(cl_context object) { TIEPOINT_CL(clReleaseContext)(object); }
void Release(cl_program object) { TIEPOINT_CL(clReleaseProgram)(object); }
void Release(cl_kernel object) { TIEPOINT_CL(clReleaseKernel)(object); }
void Release(cl_command_queue object) { TIEPOINT_CL(clReleaseCommandQueue)(object); }
void Release(cl_mem object) { TIEPOINT_CL(clReleaseMemObject)(object); }

// Calls an OpenCL function that returns a new object, and its status through a last argument.
// Returns the object's owner.
template <class Object, class... Parameters, class... Arguments>
OpenClObjectHandle CreateOpenClObject(const char* activity, Object (*create)(Parameters...),
                                      Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  Object object = create(arguments..., &status);
  ThrowIfOpenClFailed(status, activity);
  return {object, [](void* own) { Release(static_cast<Object>(own)); }};
}

// Returns a text property, from an OpenCL function that is called once for the size and again for
// the text.
template <class Query, class... Arguments>
std::string QueryOpenClText(const Query& query, Arguments... arguments) {
  std::size_t size = 0;
  ThrowIfOpenClFailed(query(arguments..., 0, nullptr, &size), "reading a property");
  std::vector<char> text(size + 1);
  ThrowIfOpenClFailed(query(arguments..., size, text.data(), nullptr), "reading a property");
  return text.data();
}

template <class T>
T QueryDeviceProperty(cl_device_id device, cl_device_info property) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some properties are pointers.
  ThrowIfOpenClFailed(TIEPOINT_CL(clGetDeviceInfo)(device, property, sizeof(T),
                                                   static_cast<void*>(&value), nullptr),
                      "reading a property");
  return value;
}

bool IsOfType(cl_device_id device, cl_device_type type) {
  return (QueryDeviceProperty<cl_device_type>(device, CL_DEVICE_TYPE) & type) != 0;
}

// Returns the ids of platforms or devices that `query` lists. OpenCL reports having none as an
// error, which becomes an empty list here.
template <class Id, class Query, class... Arguments>
std::vector<Id> QueryOpenClIds(const Query& query, Arguments... arguments) {
  cl_uint count = 0;
  if (query(arguments..., 0, nullptr, &count) != CL_SUCCESS || count == 0) return {};
  std::vector<Id> ids(count);
  ThrowIfOpenClFailed(query(arguments..., count, ids.data(), nullptr), "listing devices");
  return ids;
}

// The list of devices, with OpenCL's id for each.
struct OpenClDeviceListWithIds : OpenClDeviceList {
  std::vector<cl_device_id> ids;
};

// Returns whether a device compiles OpenCL C 1.2. One that cannot answer counts as unusable, so
// that it does not hide the others.
bool SupportsOpenClC12(cl_device_id device) try {
  const std::string version =
      QueryOpenClText(TIEPOINT_CL(clGetDeviceInfo), device, CL_DEVICE_OPENCL_C_VERSION);
  return !version.starts_with("OpenCL C 1.0") && !version.starts_with("OpenCL C 1.1");
} catch (const Error&) {
  return false;
}

OpenClDeviceInfo DescribeOpenClDevice(cl_device_id id) {
  OpenClDeviceInfo info{
      QueryOpenClText(TIEPOINT_CL(clGetDeviceInfo), id, CL_DEVICE_NAME),
      QueryOpenClText(TIEPOINT_CL(clGetPlatformInfo),
                      QueryDeviceProperty<cl_platform_id>(id, CL_DEVICE_PLATFORM),
                      CL_PLATFORM_NAME),
      QueryDeviceProperty<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
      ' ' + QueryOpenClText(TIEPOINT_CL(clGetDeviceInfo), id, CL_DEVICE_EXTENSIONS) + ' '};
  // Another driver for the same cards may answer this query too, but has another compiler.
  if (info.platform.starts_with("NVIDIA") && info.HasExtension("cl_nv_device_attribute_query")) {
    info.nvidia_compute_capability =
        10 * QueryDeviceProperty<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
        QueryDeviceProperty<cl_uint>(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  return info;
}

OpenClDeviceListWithIds FindOpenClDevices() try {
  OpenClDeviceListWithIds found;
  for (cl_platform_id platform : QueryOpenClIds<cl_platform_id>(TIEPOINT_CL(clGetPlatformIDs))) {
    std::ranges::copy_if(
        QueryOpenClIds<cl_device_id>(TIEPOINT_CL(clGetDeviceIDs), platform, CL_DEVICE_TYPE_ALL),
        std::back_inserter(found.ids), SupportsOpenClC12);
  }
  std::ranges::stable_partition(found.ids,
                                [](cl_device_id id) { return IsOfType(id, CL_DEVICE_TYPE_GPU); });
  std::ranges::transform(found.ids, std::back_inserter(found.devices), DescribeOpenClDevice);
  if (found.ids.empty())
    found.why_no_devices = "no OpenCL driver offers a device of version 1.2 or later";
  return found;
} catch (const Error& error) {
  return {{{}, error.what()}, {}};
}

const OpenClDeviceListWithIds& CachedOpenClDevices() {
  static const OpenClDeviceListWithIds found = FindOpenClDevices();
  return found;
}

void RequireOpenClDevice(int index) {
  const OpenClDeviceListWithIds& found = CachedOpenClDevices();
  if (index >= 0 && index < std::ssize(found.ids)) return;
  Fail("{}",
       found.why_no_devices.empty() ? "there is no such OpenCL device" : found.why_no_devices);
}

cl_device_id OpenClDeviceIdAt(int index) {
  RequireOpenClDevice(index);
  return CachedOpenClDevices().ids[index];
}

// Returns the OpenCL object that a handle owns, with its own type.
template <class Object>
Object OpenClObjectOf(const auto& handle) {
  return static_cast<Object>(handle.get());
}

}  // namespace

const OpenClDeviceList& ListOpenClDevices() { return CachedOpenClDevices(); }

const OpenClDeviceInfo& OpenClDeviceAt(int index) {
  RequireOpenClDevice(index);
  return CachedOpenClDevices().devices[index];
}

struct OpenClContext {
  explicit OpenClContext(int device)
      : device_id(OpenClDeviceIdAt(device)),
        handle(CreateOpenClObject("opening the device", TIEPOINT_CL(clCreateContext), nullptr, 1,
                                  &device_id, nullptr, nullptr)) {
    if (IsOfType(device_id, CL_DEVICE_TYPE_CPU)) shared_cpu_command_queue = CommandQueue();
  }

  // Returns the shared queue if there is one, and otherwise a new one.
  std::shared_ptr<void> CommandQueue() const {
    if (shared_cpu_command_queue) return shared_cpu_command_queue;
    return CreateOpenClObject("creating a queue", TIEPOINT_CL(clCreateCommandQueue),
                              OpenClObjectOf<cl_context>(handle), device_id, 0);
  }

  cl_device_id device_id;
  OpenClObjectHandle handle;
  // The one command queue that every OpenClQueue shares if the device is a CPU, and otherwise null.
  // There one kernel takes every core anyway, and PoCL may abort if a kernel runs in two queues at
  // once with different sizes.
  std::shared_ptr<void> shared_cpu_command_queue;
};

const OpenClProgram& OpenClProgram::For(int device, const char* source,
                                        const std::string& options) {
  using Key = std::tuple<int, const char*, std::string>;
  static std::mutex mutex;
  // The contexts and programs are never destroyed, because the driver may be gone by the time that
  // the process exits.
  static auto& contexts = *new std::map<int, OpenClContext>();
  static auto& programs = *new std::map<Key, OpenClProgram>();
  const std::lock_guard lock(mutex);
  const Key key(device, source, options);
  if (const auto known = programs.find(key); known != programs.end()) return known->second;
  const OpenClContext& context = contexts.try_emplace(device, device).first->second;
  return programs.emplace(key, OpenClProgram(context, source, options)).first->second;
}

OpenClProgram::OpenClProgram(const OpenClContext& context, const char* source,
                             const std::string& options)
    : context_(&context),
      program_(CreateOpenClObject("loading kernels", TIEPOINT_CL(clCreateProgramWithSource),
                                  OpenClObjectOf<cl_context>(context.handle), 1, &source,
                                  nullptr)) {
  auto* program = OpenClObjectOf<cl_program>(program_);
  const cl_int status = TIEPOINT_CL(clBuildProgram)(program, 1, &context.device_id,
                                                    (options + " -w").c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    Fail("the OpenCL driver cannot compile Tiepoint's kernels:\n{}",
         QueryOpenClText(TIEPOINT_CL(clGetProgramBuildInfo), program, context.device_id,
                         CL_PROGRAM_BUILD_LOG));
  }
  ThrowIfOpenClFailed(status, "compiling kernels");
}

OpenClKernel::OpenClKernel(const OpenClProgram& program, const char* name)
    : kernel_(CreateOpenClObject("loading a kernel", TIEPOINT_CL(clCreateKernel),
                                 OpenClObjectOf<cl_program>(program.program_), name)) {}

OpenClQueue::OpenClQueue(const OpenClProgram& program)
    : context_(program.context_->handle.get()), queue_(program.context_->CommandQueue()) {}

void OpenClQueue::SetArgumentBytes(const OpenClKernel& kernel, int index,
                                   std::span<const std::byte> bytes) {
  ThrowIfOpenClFailed(TIEPOINT_CL(clSetKernelArg)(OpenClObjectOf<cl_kernel>(kernel.kernel_), index,
                                                  bytes.size(), bytes.data()),
                      "passing an argument");
}

void OpenClQueue::Enqueue(const OpenClKernel& kernel, std::array<int, 2> groups,
                          int group_size) const {
  const std::array<std::size_t, 2> local{static_cast<std::size_t>(group_size), 1};
  const std::array<std::size_t, 2> global{local[0] * groups[0], local[1] * groups[1]};
  ThrowIfOpenClFailed(
      TIEPOINT_CL(clEnqueueNDRangeKernel)(OpenClObjectOf<cl_command_queue>(queue_),
                                          OpenClObjectOf<cl_kernel>(kernel.kernel_), 2, nullptr,
                                          global.data(), local.data(), 0, nullptr, nullptr),
      "launching a kernel");
}

void OpenClQueue::ReserveBytes(UntypedOpenClBuffer& memory, std::size_t bytes) const {
  if (bytes <= memory.capacity_bytes_) return;
  memory = {};
  gpu::MemoryBudget::ChargeToken charge = gpu::MemoryBudget::ChargeCurrentBudget(bytes);
  memory.memory_ =
      CreateOpenClObject("allocating memory", TIEPOINT_CL(clCreateBuffer),
                         static_cast<cl_context>(context_), CL_MEM_READ_WRITE, bytes, nullptr);
  memory.budget_charge_ = std::move(charge);
  memory.capacity_bytes_ = bytes;
}

void OpenClQueue::UploadBytes(std::span<const std::byte> bytes, UntypedOpenClBuffer& to) const {
  if (bytes.empty()) return;
  ReserveBytes(to, bytes.size());
  auto* queue = OpenClObjectOf<cl_command_queue>(queue_);
  ThrowIfOpenClFailed(
      TIEPOINT_CL(clEnqueueWriteBuffer)(queue, OpenClObjectOf<cl_mem>(to.memory_), CL_FALSE, 0,
                                        bytes.size(), bytes.data(), 0, nullptr, nullptr),
      "copying to the device");
  // The queue is finished explicitly, because a blocking write would not promise other queues that
  // the data has arrived.
  ThrowIfOpenClFailed(TIEPOINT_CL(clFinish)(queue), "copying to the device");
}

void OpenClQueue::UploadRows(const void* first_row, std::size_t row_bytes, std::size_t pitch_bytes,
                             std::size_t rows, OpenClBuffer<std::byte>& to) const {
  if (pitch_bytes == row_bytes)
    return UploadBytes({static_cast<const std::byte*>(first_row), rows * row_bytes}, to);
  ReserveBytes(to, rows * row_bytes);
  auto* queue = OpenClObjectOf<cl_command_queue>(queue_);
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{row_bytes, rows, 1};
  ThrowIfOpenClFailed(
      TIEPOINT_CL(clEnqueueWriteBufferRect)(queue, OpenClObjectOf<cl_mem>(to.memory_), CL_FALSE,
                                            origin.data(), origin.data(), region.data(), row_bytes,
                                            0, pitch_bytes, 0, first_row, 0, nullptr, nullptr),
      "copying to the device");
  ThrowIfOpenClFailed(TIEPOINT_CL(clFinish)(queue), "copying to the device");
}

void OpenClQueue::CopyBytes(const UntypedOpenClBuffer& from, std::size_t bytes,
                            UntypedOpenClBuffer& to, std::size_t offset_bytes) const {
  ThrowIfOpenClFailed(TIEPOINT_CL(clEnqueueCopyBuffer)(OpenClObjectOf<cl_command_queue>(queue_),
                                                       OpenClObjectOf<cl_mem>(from.memory_),
                                                       OpenClObjectOf<cl_mem>(to.memory_), 0,
                                                       offset_bytes, bytes, 0, nullptr, nullptr),
                      "copying on the device");
}

void OpenClQueue::DownloadBytes(const UntypedOpenClBuffer& from, std::span<std::byte> bytes) const {
  if (bytes.empty()) return;
  ThrowIfOpenClFailed(
      TIEPOINT_CL(clEnqueueReadBuffer)(OpenClObjectOf<cl_command_queue>(queue_),
                                       OpenClObjectOf<cl_mem>(from.memory_), CL_TRUE, 0,
                                       bytes.size(), bytes.data(), 0, nullptr, nullptr),
      "running kernels");
}

}  // namespace tiepoint::opencl
