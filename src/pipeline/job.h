#pragma once

#include "database/writer.h"
#include "pipeline/feature_cache.h"
#include "pipeline/recipes.h"
#include "pipeline/run.h"
#include "tiepoint/error.h"

namespace tiepoint {

// How a job divides its memory, in bytes. Extraction's shares are free again for matching.
struct MemoryPlan {
  explicit MemoryPlan(std::size_t total);

  std::size_t write_queue;
  std::size_t decoding;
  std::size_t decoded_queue;
  std::size_t extractors;
  std::size_t descriptors;
  std::size_t match_queue;
};

// What the stages of one request share.
class Job {
 public:
  // Settles the options, and stores them.
  Job(const Request& request, Progress& progress, Connection db);

  // Opens the device on first use. For the job's own thread.
  Device device();

  // For loops that go a while without writing.
  void ThrowIfStopped() const {
    if (request.stop.stop_requested()) throw Interrupted();
  }

  // An import's `force` is about what it replaces itself.
  bool RedoesForeignWork() const { return request.force && request.command != Command::kImport; }

  // Stands for an image's features in the provenance of its pairs. For the job's own thread.
  Hash FeatureIdentity(ImageId id);

  const Request& request;
  Progress& progress;
  const int threads;
  const MemoryPlan memory;
  const Settings settings;
  const Recipes recipes;
  Scene scene;
  FeatureCache features;
  Timeline timeline;
  WorkDone done;
  DatabaseWriter writer;  // After all that its tasks may use.

 private:
  std::optional<Device> device_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace tiepoint
