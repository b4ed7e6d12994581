#include "pipeline/images/extractors.h"

#include <fmt/format.h>

#include "tiepoint/error.h"

namespace tiepoint {
namespace {

Features With(Extractor& extractor, const ImageView& image, const Framing& framing) {
  Features features;
  extractor.Extract(image, features, framing);
  return features;
}

}  // namespace

Extractors::Extractors(Make make, int streams, Progress& progress)
    : make_(std::move(make)), progress_(progress), several_(std::in_place, streams) {}

Features Extractors::Extract(const ImageView& image, const Framing& framing,
                             std::string_view name) {
  try {
    const std::shared_lock lock(mutex_);
    if (several_) return With(*several_->Borrow([&] { return make_(false); }), image, framing);
  } catch (const DeviceMemoryError&) {
    return ExtractAlone(image, framing, name);
  }
  return ExtractAlone(image, framing, name);
}

Features Extractors::ExtractAlone(const ImageView& image, const Framing& framing,
                                  std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (several_) progress_.Notice("the GPU is short of memory, so it gets one photo at a time");
  several_.reset();
  try {
    if (!sole_) sole_ = make_(false);
    return With(*sole_, image, framing);
  } catch (const DeviceMemoryError& error) {
    sole_.reset();
    progress_.Notice(fmt::format("{} is extracted on the CPU, because {}", name, error.what()));
  }
  if (!on_cpu_) on_cpu_ = make_(true);
  return With(*on_cpu_, image, framing);
}

}  // namespace tiepoint
