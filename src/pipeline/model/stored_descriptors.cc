#include "pipeline/model/stored_descriptors.h"

#include <algorithm>
#include <memory>

namespace tiepoint {

DescriptorReader StoredDescriptors::Open() {
  std::shared_ptr<FeatureReader> reader;
  try {
    reader = std::make_shared<FeatureReader>(inputs_.database_path);
  } catch (const Error& error) {
    failure_ = error.what();
  }
  return
      [this, reader](std::uint32_t image) { return reader ? Read(*reader, image) : Descriptors(); };
}

Descriptors StoredDescriptors::Read(FeatureReader& reader, std::uint32_t image) {
  const std::lock_guard lock(mutex_);
  try {
    Features features = reader.FeaturesOf(inputs_.image_ids[image]);
    if (!std::ranges::equal(std::as_bytes(std::span(features.keypoints)),
                            std::as_bytes(inputs_.scene.images[image].keypoints))) {
      reader.Fail("its features have changed during the alignment");
    }
    return std::move(features.descriptors);
  } catch (const Error& error) {
    failure_ = error.what();
    return {};
  }
}

}  // namespace tiepoint
