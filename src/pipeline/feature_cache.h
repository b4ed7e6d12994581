#pragma once

#include <map>
#include <memory>

#include "database/features.h"
#include "database/writer.h"
#include "geometry/view.h"
#include "pipeline/scene.h"

namespace tiepoint {

// The keypoints that a job works with, read from the database only if they were not just extracted.
// Any thread may read it while none adds to it.
class FeatureCache {
 public:
  struct Entry {
    // From the blob, so that a later `verify` sees the same bits as the first run.
    explicit Entry(const KeypointBlob& blob);

    std::vector<Keypoint> keypoints;
    Hash keypoints_hash;
    std::shared_ptr<const Descriptors> fresh;  // If there was room to keep them for the matcher.
  };

  void Put(ImageId id, Entry entry) { entries_.insert_or_assign(id, std::move(entry)); }

  void LoadKeypoints(DatabaseWriter& writer, ImageId id);

  // Keeps no copy. The keypoints must be loaded. For one thread at a time for each image.
  std::shared_ptr<const Descriptors> TakeDescriptors(DatabaseWriter& writer, ImageId id,
                                                     std::string_view image_name);

  const Entry& at(ImageId id) const { return entries_.at(id); }

  View ViewOf(const Scene& scene, ImageId id) const;

 private:
  std::map<ImageId, Entry> entries_;
};

}  // namespace tiepoint
