#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "base/timeline.h"
#include "gpu/memory_budget.h"
#include "tiepoint/device.h"
#include "tiepoint/error.h"
#include "tiepoint/progress.h"

namespace tiepoint {

constexpr int kMaxThreads = 1024;

// How a job divides its host memory, in bytes. Extraction's shares are free again for matching.
struct HostMemoryPlan {
  explicit HostMemoryPlan(std::size_t total_bytes);

  std::size_t write_queue_bytes;
  std::size_t decoding_bytes;
  std::size_t decoded_queue_bytes;
  std::size_t extractor_bytes;
  // This holds the features that wait to be stored after an earlier photo's.
  std::size_t reorder_buffer_bytes;
  std::size_t keypoint_cache_bytes;
  std::size_t descriptor_cache_bytes;
  // This holds the features that are loaded into matchers, unless they are on a GPU alone.
  std::size_t matcher_cache_bytes;
  std::size_t match_queue_bytes;
  std::size_t recent_inlier_bytes;
};

// A device with the share of its memory that a job may use. A card that is named twice makes two
// of these, each with half of its memory.
struct DeviceMemoryShare {
  Device device;
  std::size_t memory_bytes;
  gpu::MemoryBudget budget;
};

// The machine's resources that a job may use. None of them changes a result's validity.
struct RuntimeOptions {
  // These are of one back end. Without any, the runtime chooses one.
  std::vector<Device> devices = {};
  // For each of the next three, 0 means all that the process may use.
  int threads = 0;
  std::size_t memory_bytes = 0;
  std::size_t bytes_per_gpu = 0;
  std::stop_token stop = {};
};

// What every stage runs with: threads, memory, devices, progress reports and the request to stop.
// It knows nothing of the work itself.
class Runtime {
 public:
  Runtime(RuntimeOptions options, Progress& progress);

  int threads() const { return threads_; }
  const HostMemoryPlan& memory() const { return memory_; }
  Progress& progress() const { return progress_; }
  StageTimeline& timeline() { return timeline_; }
  const std::stop_token& stop() const { return options_.stop; }

  // Returns the devices, which it opens on the first call. Only the job's own thread may make that.
  const std::vector<DeviceMemoryShare>& Devices();

  // Gives the system back what a finished stage has freed. The allocator would keep it for the
  // threads that used it, and the next stage's memory would come on top.
  void ReturnFreedMemory() const;

  // Returns the names of the open devices, joined by commas. It is empty if none was needed.
  const std::string& device_names() const { return device_names_; }

  // Throws Interrupted if the job is to stop. Loops that go a while without writing call this.
  void ThrowIfStopped() const {
    if (options_.stop.stop_requested()) throw Interrupted();
  }

 private:
  RuntimeOptions options_;
  Progress& progress_;
  int threads_;
  HostMemoryPlan memory_;
  StageTimeline timeline_;
  std::vector<DeviceMemoryShare> devices_;
  std::string device_names_;
};

}  // namespace tiepoint
