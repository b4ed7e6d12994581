#include "pipeline/runtime/runtime.h"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>

#include "base/allowance.h"
#include "base/file.h"
#include "pipeline/runtime/device_choice.h"

namespace tiepoint {

// The caps are where more memory stops helping. The queue of decoded photos then keeps every core
// busy while a GPU starts up, and the system's own cache holds the descriptors that ours does not.
// The inliers need no cap, because building tracks takes them all into memory anyway.
HostMemoryPlan::HostMemoryPlan(std::size_t total_bytes)
    : write_queue_bytes(std::min(total_bytes / 32, 256 * kMebibyte)),
      decoding_bytes(total_bytes / 8),
      decoded_queue_bytes(std::min(total_bytes / 16, 512 * kMebibyte)),
      extractor_bytes(total_bytes / 2),
      reorder_buffer_bytes(std::min(total_bytes / 32, 256 * kMebibyte)),
      keypoint_cache_bytes(total_bytes / 10),
      descriptor_cache_bytes(std::min(total_bytes / 8, 512 * kMebibyte)),
      matcher_cache_bytes(total_bytes / 5),
      match_queue_bytes(std::min(total_bytes / 16, 128 * kMebibyte)),
      recent_inlier_bytes(total_bytes / 16) {}

Runtime::Runtime(RuntimeOptions options, Progress& progress)
    : options_(std::move(options)),
      progress_(progress),
      threads_(options_.threads > 0 ? options_.threads : AvailableCores()),
      memory_(options_.memory_bytes > 0 ? options_.memory_bytes : AvailableMemoryBytes()) {}

const std::vector<DeviceMemoryShare>& Runtime::Devices() {
  if (!devices_.empty()) return devices_;
  const std::vector<OpenedDevice> all =
      timeline_.Time("start", [&] { return OpenDevices(options_.devices); });
  for (const auto& [info, why_no_gpu] : all) {
    if (options_.devices.empty()) {
      progress_.Notice(fmt::format("using {} ({}){}{}", info.name, info.description,
                                   why_no_gpu.empty() ? "" : " because ", why_no_gpu));
    }
    device_names_ += (devices_.empty() ? "" : ",") + info.name;
    const std::string& name = info.name;
    const std::size_t sharers = std::ranges::count_if(
        all, [&](const OpenedDevice& other) { return other.info.name == name; });
    const std::size_t limit =
        options_.bytes_per_gpu > 0 ? options_.bytes_per_gpu / sharers : SIZE_MAX;
    devices_.push_back(
        {info.device, std::min(limit, info.memory_bytes / sharers), gpu::MemoryBudget(limit)});
  }
  return devices_;
}

void Runtime::ReturnFreedMemory() const {
  // It takes some hundredths of a second, and a short job has little to return.
  constexpr double kMinSecondsOfJob = 3;
  if (timeline_.Seconds() > kMinSecondsOfJob) malloc_trim(0);
}

}  // namespace tiepoint
