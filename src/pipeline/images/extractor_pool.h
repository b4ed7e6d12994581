#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <shared_mutex>

#include "base/object_pool.h"
#include "features/extractor.h"
#include "tiepoint/progress.h"

namespace tiepoint {

// An extractor for each thread that asks. A GPU that runs out of memory goes on with one image at a
// time, and an image that does not fit even then goes to the CPU.
class ExtractorPool {
 public:
  using ExtractorFactory = std::function<std::unique_ptr<Extractor>(bool on_cpu)>;

  ExtractorPool(ExtractorFactory make, int streams, Progress& progress);

  Features Extract(const ImageView& image, const KeypointConstraints& constraints,
                   std::string_view name);

 private:
  Features ExtractWithExclusiveDevice(const ImageView& image,
                                      const KeypointConstraints& constraints,
                                      std::string_view name);

  ExtractorFactory make_extractor_;
  Progress& progress_;
  // A thread locks this exclusively when it needs all of the device's memory.
  std::shared_mutex mutex_;
  // This has an extractor for each stream, until memory runs short and the single one takes over.
  std::optional<ObjectPool<Extractor>> extractor_per_stream_;
  std::unique_ptr<Extractor> low_memory_extractor_;
  std::unique_ptr<Extractor> cpu_fallback_extractor_;
};

}  // namespace tiepoint
