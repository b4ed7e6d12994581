#pragma once

#include <mutex>

#include "pipeline/model/align_inputs.h"
#include "store/feature_reader.h"

namespace tiepoint {

// Reads descriptors for matching from poses. Alignment holds no lock while it computes, so the
// database is opened again, and only for as long as a reader lives.
class StoredDescriptors {
 public:
  // The inputs must outlive this, and this its readers.
  explicit StoredDescriptors(const AlignInputs& inputs) : inputs_(inputs) {}

  // The reader throws no Error. It gives no descriptors if the database is in use or damaged, or if
  // the image's keypoints have changed since the inputs were read.
  DescriptorReader Open();

  // Returns why some descriptors could not be read, or nothing if all could.
  const std::string& failure() const { return failure_; }

 private:
  Descriptors Read(FeatureReader& reader, std::uint32_t image);

  const AlignInputs& inputs_;
  std::mutex mutex_;
  std::string failure_;
};

}  // namespace tiepoint
