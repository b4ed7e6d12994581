#include "pipeline/pairs/pair_matcher.h"

#include <fmt/format.h>

#include <algorithm>

#include "tiepoint/error.h"

namespace tiepoint {

PairMatcher::PairMatcher(Callbacks callbacks, CacheCapacity capacity, Progress& progress)
    : callbacks_(std::move(callbacks)), cache_capacity_(std::move(capacity)), progress_(progress) {
  const gpu::MemoryBudget::Scope scope(cache_capacity_.budget);
  try {
    matcher_ = callbacks_.matcher(/*on_cpu=*/false);
    cache_ = std::make_unique<LruCache<ImageId, CachedImage>>(CachedFeatureLimit());
  } catch (const DeviceMemoryError& error) {
    MoveToCpu(error);
  }
}

std::size_t PairMatcher::CachedFeatureLimit() const {
  return matcher_->CopiesDescriptors()
             ? cache_capacity_.device_features
             : std::min(cache_capacity_.host_features, cache_capacity_.device_features);
}

std::vector<Matches> PairMatcher::Match(std::span<const PairToMatch> pairs) {
  const gpu::MemoryBudget::Scope scope(cache_capacity_.budget);
  try {
    const std::shared_lock lock(device_mutex_);
    return MatchAsOneBatch(pairs);
  } catch (const DeviceMemoryError&) {
    const std::lock_guard lock(device_mutex_);
    if (!std::exchange(has_run_out_of_gpu_memory_, true)) {
      progress_.Notice("the GPU is short of memory, so it gets fewer pairs at a time");
    }
    std::vector<Matches> results;
    results.reserve(pairs.size());
    for (const PairToMatch& pair : pairs) results.push_back(MatchWithExclusiveDevice(pair));
    return results;
  }
}

std::vector<Matches> PairMatcher::MatchAsOneBatch(std::span<const PairToMatch> pairs) {
  std::vector<std::shared_ptr<CachedImage>> in_use;
  std::vector<LoadedImagePair> loaded_pairs;
  loaded_pairs.reserve(pairs.size());
  for (const PairToMatch& pair : pairs) {
    const auto load = [&](ImageId id) {
      return in_use.emplace_back(Load(id, /*with_points=*/pair.guide != nullptr))->loaded.get();
    };
    loaded_pairs.push_back({load(pair.first), load(pair.second), pair.guide, pair.rule});
  }
  return matcher_->Match(loaded_pairs);
}

Matches PairMatcher::MatchWithExclusiveDevice(const PairToMatch& pair) {
  for (bool emptied = false;; emptied = true) {
    try {
      return std::move(MatchAsOneBatch({&pair, 1}).front());
    } catch (const DeviceMemoryError& error) {
      cache_->Clear();
      if (emptied) MoveToCpu(error);
    }
  }
}

void PairMatcher::MoveToCpu(const std::exception& cause) {
  progress_.Notice(fmt::format("matching goes on with the CPU, with the same results, because {}",
                               cause.what()));
  matcher_ = callbacks_.matcher(/*on_cpu=*/true);
  cache_ = std::make_unique<LruCache<ImageId, CachedImage>>(cache_capacity_.host_features);
}

std::shared_ptr<PairMatcher::CachedImage> PairMatcher::Load(ImageId id, bool with_points) {
  std::shared_ptr<CachedImage> image = cache_->Get(id, [&] {
    const std::shared_ptr<const Descriptors> descriptors = callbacks_.descriptors(id);
    const auto made = std::make_shared<CachedImage>();
    made->loaded = matcher_->Load(*descriptors);
    if (!matcher_->CopiesDescriptors()) made->descriptors = descriptors;
    return LruCache<ImageId, CachedImage>::WeightedValue{made, descriptors->size()};
  });
  if (!with_points) return image;
  const std::lock_guard lock(image->points_mutex);
  if (!image->has_points)
    matcher_->SetGuidedMatchingKeypoints(*image->loaded, callbacks_.points(id));
  image->has_points = true;
  return image;
}

}  // namespace tiepoint
