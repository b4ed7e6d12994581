#pragma once

#include <unordered_map>

#include "database/reader.h"
#include "gpu/memory_budget.h"
#include "pipeline/job/summary.h"
#include "pipeline/options/recipes.h"
#include "pipeline/scene/feature_cache.h"
#include "tiepoint/error.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// How a job divides its memory, in bytes. Extraction's shares are free again for matching.
struct MemoryPlan {
  explicit MemoryPlan(std::size_t total);

  std::size_t write_queue;
  std::size_t decoding;
  std::size_t decoded_queue;
  std::size_t extractors;
  std::size_t reorder_buffer;  // It holds the features that wait for an earlier photo's.
  std::size_t keypoints;
  std::size_t descriptors;
  std::size_t loaded;  // In the matchers, unless that is on a GPU alone.
  std::size_t match_queue;
};

// A card that is named twice is two of these, each with half of its memory.
struct JobDevice {
  Device device;
  std::size_t memory_bytes;
  gpu::MemoryBudget budget;
};

// What the stages of one request share.
class Job {
 public:
  // Settles the options, and stores them. A shard of `match` reads `input`, and only writes `db`.
  Job(const Request& request, Progress& progress, Connection db,
      std::optional<Connection> input = {});

  // Opens them on first use. For the job's own thread.
  const std::vector<JobDevice>& devices();

  bool IsMatchShard() const { return !request.output.empty(); }

  // Commits.
  Summary Finish();

  // For loops that go a while without writing.
  void ThrowIfStopped() const {
    if (request.stop.stop_requested()) throw Interrupted();
  }

  // An import's `force` is about what it replaces itself.
  bool RedoesForeignWork() const { return request.force && request.command != Command::kImport; }

  // A merge does no pairs itself.
  bool RedoesForeignPairs() const {
    return RedoesForeignWork() && request.command != Command::kMerge;
  }

  // Stands for an image's features in the provenance of its pairs. For the job's own thread, once
  // it has stored all features.
  Hash FeatureIdentity(ImageId id);

  const Request& request;
  Progress& progress;
  const int threads;
  const MemoryPlan memory;
  const OptionValues earlier_options;  // These were stored before this job.
  const Settings settings;
  const Recipes recipes;
  Scene scene;
  std::filesystem::path photo_folder;  // Set by a job that looks at the photos.
  Timeline timeline;
  WorkDone done;
  DatabaseWriter writer;  // After all that its tasks may use.
  DatabaseReader reader;
  FeatureCache features;

 private:
  std::vector<JobDevice> devices_;
  std::unordered_map<ImageId, Hash> identities_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace tiepoint
