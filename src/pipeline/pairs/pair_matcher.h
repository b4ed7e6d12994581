#pragma once

#include <functional>
#include <mutex>
#include <shared_mutex>

#include "base/cache.h"
#include "database/images.h"
#include "gpu/memory_budget.h"
#include "matching/matcher.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// Two images to match. With a guide, only the candidates that it allows are compared.
struct PairToMatch {
  ImageId first;
  ImageId second;
  const Guide* guide = nullptr;
  MatchRule rule = MatchRule::kByOptions;
};

// Matches images by id. Their features stay loaded while there is room, and a GPU that runs out of
// memory gets less at a time, and at worst hands over to the CPU. No result depends on any of that.
// Several threads may share one.
class PairMatcher {
 public:
  // The functions that make a matcher, on the device or on the CPU, and fetch an image's features.
  struct Callbacks {
    std::function<std::unique_ptr<Matcher>(bool on_cpu)> matcher;
    std::function<std::shared_ptr<const Descriptors>(ImageId)> descriptors;
    std::function<std::vector<GuidedMatchingKeypoint>(ImageId)> points;
  };

  // How many features may stay loaded, and the device memory that may be allocated.
  struct CacheCapacity {
    std::size_t host_features;
    std::size_t device_features;
    gpu::MemoryBudget budget = gpu::MemoryBudget();
  };

  PairMatcher(Callbacks callbacks, CacheCapacity capacity, Progress& progress);

  // Returns how many features stay loaded.
  std::size_t CachedFeatureLimit() const;

  std::vector<Matches> Match(std::span<const PairToMatch> pairs);

 private:
  // An image in the matcher. It gets its points when a guided search first needs them.
  struct CachedImage {
    // This keeps the descriptors alive, unless the matcher has a copy.
    std::shared_ptr<const Descriptors> descriptors;
    std::unique_ptr<LoadedImage> loaded;
    std::mutex points_mutex;
    bool has_points = false;
  };

  std::vector<Matches> MatchAsOneBatch(std::span<const PairToMatch> pairs);
  // Matches one pair with the device to itself. It empties the cache if it must, and then moves to
  // the CPU.
  Matches MatchWithExclusiveDevice(const PairToMatch& pair);
  void MoveToCpu(const std::exception& cause);
  std::shared_ptr<CachedImage> Load(ImageId id, bool with_points);

  Callbacks callbacks_;
  CacheCapacity cache_capacity_;
  Progress& progress_;
  // A thread locks this exclusively when it needs all of the device's memory.
  std::shared_mutex device_mutex_;
  std::unique_ptr<Matcher> matcher_;
  std::unique_ptr<LruCache<ImageId, CachedImage>> cache_;
  bool has_run_out_of_gpu_memory_ = false;
};

}  // namespace tiepoint
