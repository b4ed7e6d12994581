#include "pipeline/feature_cache.h"

#include <fmt/format.h>

namespace tiepoint {

FeatureCache::Entry::Entry(std::shared_ptr<StoredFeatures> its_stored)
    : stored(std::move(its_stored)),
      keypoints(ToKeypoints(stored->blob)),
      keypoints_hash(HashOf(stored->blob.values)) {}

void FeatureCache::Load(DatabaseWriter& writer, ImageId id, bool with_descriptors) {
  if (!entries_.contains(id)) {
    Put(id, Entry(writer.Call([id](Connection& db) {
          return std::make_shared<StoredFeatures>(StoredFeatures{ReadKeypoints(db, id), {}});
        })));
  }
  StoredFeatures& stored = *at(id).stored;
  if (!with_descriptors || stored.descriptors.size() == stored.blob.rows()) return;
  writer.Call([&](Connection& db) {
    stored.descriptors = ReadDescriptors(db, id);
    if (stored.descriptors.size() != stored.blob.rows()) {
      db.Fail(fmt::format("image {} has {} keypoints but {} descriptors", id, stored.blob.rows(),
                          stored.descriptors.size()));
    }
  });
}

View FeatureCache::ViewOf(const Scene& scene, ImageId id) const {
  const Entry& entry = at(id);
  const std::optional<ImageOrigin>& origin = scene.images.at(id).origin;
  const CameraRecord& camera = scene.cameras.at(scene.images.at(id).camera);
  return {&camera.camera,
          entry.keypoints,
          origin ? origin->pixel_size : 1,
          origin && origin->keypoints_hash == entry.keypoints_hash,
          camera.focal_source == FocalSource::kUser || camera.focal_source == FocalSource::kMatches,
          camera.focal_source == FocalSource::kUser};
}

}  // namespace tiepoint
