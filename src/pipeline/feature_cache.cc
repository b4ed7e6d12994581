#include "pipeline/feature_cache.h"

#include <fmt/format.h>

namespace tiepoint {

FeatureCache::Entry::Entry(const KeypointBlob& blob)
    : keypoints(ToKeypoints(blob)), keypoints_hash(HashOf(blob.values)) {}

void FeatureCache::LoadKeypoints(DatabaseWriter& writer, ImageId id) {
  if (entries_.contains(id)) return;
  Put(id, Entry(writer.Call([id](Connection& db) { return ReadKeypoints(db, id); })));
}

std::shared_ptr<const Descriptors> FeatureCache::TakeDescriptors(DatabaseWriter& writer, ImageId id,
                                                                 std::string_view image_name) {
  Entry& entry = entries_.at(id);
  if (entry.fresh) return std::exchange(entry.fresh, nullptr);
  return writer.Call([&](Connection& db) {
    auto descriptors = std::make_shared<const Descriptors>(ReadDescriptors(db, id));
    if (CountOf(*descriptors) != entry.keypoints.size()) {
      db.Fail(fmt::format(
          "{} has {} keypoints but {} SIFT or SURF descriptors, which matching and --guided need",
          image_name, entry.keypoints.size(), CountOf(*descriptors)));
    }
    return descriptors;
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
