#include "pipeline/pairs/matcher_pool.h"

#include "geometry/verification/make_guide.h"

namespace tiepoint {
namespace {

constexpr std::size_t kMaxPairsPerGpuMatchingBatch = 48;
// While one thread sorts a batch's matches, the others keep the GPU busy.
constexpr int kMatchingThreadsPerGpu = 3;

}  // namespace

MatcherPool::MatcherPool(const MatchOptions& options, Store& store, Runtime& runtime)
    : options_(options),
      store_(store),
      runtime_(runtime),
      cache_capacity_features_(runtime.memory().keypoint_cache_bytes / sizeof(Keypoint)) {
  for (const auto& [id, image] : store.catalog().images) {
    const std::size_t count = std::max(image.feature_count.value_or(0), 0);
    max_features_per_image_ = std::max(max_features_per_image_, count);
  }
}

void MatcherPool::Open(std::size_t expected_pairs) {
  const std::vector<DeviceMemoryShare>& devices = runtime_.Devices();
  const Backend backend = devices.front().device.backend;
  if (backend != Backend::kCpu && !matchers_.empty()) return;
  const int threads = runtime_.threads();
  // On the CPU a pair gets several threads only if there are too few pairs to go round.
  feeding_threads_ =
      backend == Backend::kCpu
          ? static_cast<int>(std::clamp<std::size_t>(expected_pairs, 1, threads))
          : std::min(threads, kMatchingThreadsPerGpu) * static_cast<int>(devices.size());
  matchers_.clear();
  for (const DeviceMemoryShare& device : devices)
    matchers_.push_back(runtime_.timeline().Time("match", [&] { return MakeMatcherOn(device); }));
  if (backend != Backend::kCpu)
    pairs_per_batch_ =
        std::clamp<std::size_t>(cache_capacity_images() / 8, 1, kMaxPairsPerGpuMatchingBatch);
}

std::unique_ptr<PairMatcher> MatcherPool::MakeMatcherOn(const DeviceMemoryShare& device) {
  std::size_t feature_bytes = 1;
  for (const auto& [id, image] : store_.catalog().images) {
    if (image.feature_type)
      feature_bytes = std::max(feature_bytes, LoadedBytesPerFeature(*image.feature_type));
  }
  // Half of a GPU's memory is left for scratch, and for the images that are in use.
  const PairMatcher::CacheCapacity capacity{
      runtime_.memory().matcher_cache_bytes / feature_bytes / runtime_.Devices().size(),
      device.memory_bytes / 2 / feature_bytes, device.budget};
  const PairMatcher::Callbacks sources{
      [this, own_device = device.device](bool on_cpu) {
        return MakeMatcher(options_, on_cpu ? Device{} : own_device,
                           std::max(1, runtime_.threads() / feeding_threads_));
      },
      [this](ImageId id) { return store_.features().DescriptorsOf(id); },
      // Points are first asked for by guided matching, when the cameras are final.
      [this](ImageId id) { return GuidedMatchingKeypointsOf(*store_.features().ViewOf(id)); }};
  auto matcher = std::make_unique<PairMatcher>(sources, capacity, runtime_.progress());
  cache_capacity_features_ = std::min(cache_capacity_features_, matcher->CachedFeatureLimit());
  return matcher;
}

}  // namespace tiepoint
