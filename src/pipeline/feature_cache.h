#pragma once

#include <map>
#include <memory>

#include "database/features.h"
#include "database/writer.h"
#include "geometry/view.h"
#include "pipeline/scene.h"

namespace tiepoint {

// An image's features as they are stored. The database's writer may hold them too.
struct StoredFeatures {
  KeypointBlob blob;
  Descriptors descriptors;
};

// The features that a job works with, read from the database only if they were not just extracted.
// Any thread may read it while none adds to it.
class FeatureCache {
 public:
  struct Entry {
    explicit Entry(std::shared_ptr<StoredFeatures> stored);

    std::shared_ptr<StoredFeatures> stored;
    // From the blob, so that a later `verify` sees the same bits as the first run.
    std::vector<Keypoint> keypoints;
    Hash keypoints_hash;
  };

  void Put(ImageId id, Entry entry) { entries_.insert_or_assign(id, std::move(entry)); }

  void LoadKeypoints(DatabaseWriter& writer, ImageId id);
  void LoadDescriptors(DatabaseWriter& writer, ImageId id, std::string_view image_name);

  const Entry& at(ImageId id) const { return entries_.at(id); }

  View ViewOf(const Scene& scene, ImageId id) const;

 private:
  std::map<ImageId, Entry> entries_;
};

}  // namespace tiepoint
