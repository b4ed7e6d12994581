#include "pipeline/feature_cache.h"

#include <fmt/format.h>

namespace tiepoint {

FeatureCache::Entry::Entry(std::shared_ptr<StoredFeatures> its_stored)
    : stored(std::move(its_stored)),
      keypoints(ToKeypoints(stored->blob)),
      keypoints_hash(HashOf(stored->blob.values)) {}

void FeatureCache::LoadKeypoints(DatabaseWriter& writer, ImageId id) {
  if (entries_.contains(id)) return;
  Put(id, Entry(writer.Call([id](Connection& db) {
        return std::make_shared<StoredFeatures>(StoredFeatures{ReadKeypoints(db, id), {}});
      })));
}

void FeatureCache::LoadDescriptors(DatabaseWriter& writer, ImageId id,
                                   std::string_view image_name) {
  LoadKeypoints(writer, id);
  StoredFeatures& stored = *at(id).stored;
  if (CountOf(stored.descriptors) > 0) return;
  writer.Call([&](Connection& db) {
    stored.descriptors = ReadDescriptors(db, id);
    if (CountOf(stored.descriptors) != stored.blob.rows()) {
      db.Fail(
          fmt::format("{} has {} keypoints but {} descriptors, which matching and --guided need",
                      image_name, stored.blob.rows(), CountOf(stored.descriptors)));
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
