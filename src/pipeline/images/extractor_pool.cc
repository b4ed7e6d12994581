#include "pipeline/images/extractor_pool.h"

#include <fmt/format.h>

#include "tiepoint/error.h"

namespace tiepoint {
namespace {

Features ExtractWith(Extractor& extractor, const ImageView& image,
                     const KeypointConstraints& constraints) {
  Features features;
  extractor.Extract(image, features, constraints);
  return features;
}

}  // namespace

ExtractorPool::ExtractorPool(ExtractorFactory make, int streams, Progress& progress)
    : make_extractor_(std::move(make)),
      progress_(progress),
      extractor_per_stream_(std::in_place, streams) {}

Features ExtractorPool::Extract(const ImageView& image, const KeypointConstraints& constraints,
                                std::string_view name) {
  try {
    const std::shared_lock lock(mutex_);
    if (extractor_per_stream_)
      return ExtractWith(
          *extractor_per_stream_->Borrow([&] { return make_extractor_(/*on_cpu=*/false); }), image,
          constraints);
  } catch (const DeviceMemoryError&) {
    return ExtractWithExclusiveDevice(image, constraints, name);
  }
  return ExtractWithExclusiveDevice(image, constraints, name);
}

Features ExtractorPool::ExtractWithExclusiveDevice(const ImageView& image,
                                                   const KeypointConstraints& constraints,
                                                   std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (extractor_per_stream_)
    progress_.Notice("the GPU is short of memory, so it gets one photo at a time");
  extractor_per_stream_.reset();
  try {
    if (!low_memory_extractor_) low_memory_extractor_ = make_extractor_(/*on_cpu=*/false);
    return ExtractWith(*low_memory_extractor_, image, constraints);
  } catch (const DeviceMemoryError& error) {
    low_memory_extractor_.reset();
    progress_.Notice(fmt::format("{} is extracted on the CPU, because {}", name, error.what()));
  }
  if (!cpu_fallback_extractor_) cpu_fallback_extractor_ = make_extractor_(/*on_cpu=*/true);
  return ExtractWith(*cpu_fallback_extractor_, image, constraints);
}

}  // namespace tiepoint
