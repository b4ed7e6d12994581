#include "pipeline/images/image_store.h"

#include <fmt/format.h>

#include "base/feature_types.h"
#include "database/positions.h"

namespace tiepoint {
namespace {

bool AreSameFeatures(const std::optional<ImageOrigin>& before, const ImageOrigin& now) {
  return before && before->feature_edits == 0 && before->pixel_size == now.pixel_size &&
         before->keypoints_hash == now.keypoints_hash &&
         before->descriptors_hash == now.descriptors_hash;
}

}  // namespace

ImageOrigin OriginOf(const Photo& photo) {
  return {.masked = photo.opacity.size() > 0,
          .width = photo.pixels.width(),
          .height = photo.pixels.height(),
          .camera_name = photo.metadata.camera,
          .exif_focal_px = photo.metadata.focal_px,
          .orientation = photo.metadata.orientation};
}

// Only a photo can tell what the images of another program's camera have in common.
void ImageStore::JoinForeignCameras(const std::vector<PhotoTask>& tasks) {
  if (std::ranges::all_of(tasks, [](const PhotoTask& task) { return task.id.has_value(); })) return;
  cameras_.OfferForeignCameras([&](const std::string& name) -> std::optional<ImageOrigin> {
    try {
      return OriginOf(PhotoBytes({name, job_.photo_folder / name, {}, 0, 0}).Decode());
    } catch (const Error&) {
      return std::nullopt;
    }
  });
}

ImageId ImageStore::Store(const std::string& name, std::optional<ImageId> known_id,
                          NewFeatures features) {
  const ImageId id = known_id ? *known_id : job_.scene.next_image_id++;
  ImageRecord& image = job_.scene.images[id];
  const std::optional<ImageOrigin> before = image.origin;
  const std::vector<ImagePair> cleared =
      AreSameFeatures(before, features.origin) ? std::vector<ImagePair>() : ClearPairsOf(id);
  // A position that someone has corrected stands until the photo changes.
  const bool is_replaced = before && before->content_hash != features.origin.content_hash;

  const bool keeps_camera = known_id && cameras_.Keeps(image, features.origin);
  features.origin.camera_edited = keeps_camera && (!before || before->camera_edited);
  features.origin.camera_pinned = keeps_camera && before && before->camera_pinned;
  const bool complete = CountOf(*features.descriptors) == features.keypoints.rows();
  image = {name, keeps_camera ? image.camera : cameras_.CameraFor(name, features.origin),
           features.keypoints.rows(), features.origin,
           complete ? std::optional(TypeOf(*features.descriptors)) : std::nullopt};
  const std::size_t bytes = features.keypoints.rows() * (sizeof(SiftDescriptor) + sizeof(Keypoint));
  job_.writer.Post(
      [id, image, cleared, is_replaced, is_new = !known_id,
       features = std::move(features)](Connection& db) {
        for (const ImagePair pair : cleared) ClearPair(db, pair);
        WriteImage(db, id, image);
        if (is_replaced) DeletePosition(db, id);
        if (features.gps && (is_new || is_replaced))
          AddPosition(db, id, *features.gps, features.origin.orientation);
        WriteFeatures(db, id, features.keypoints, *features.descriptors);
      },
      bytes, "extract");
  return id;
}

std::vector<ImagePair> ImageStore::ClearPairsOf(ImageId id) {
  std::size_t foreign = 0;
  for (const ImagePair pair : pairs_of_[id])
    foreign += std::exchange(job_.scene.pairs[pair], {}).IsForeign() ? 1 : 0;
  if (foreign > 0 && !job_.request.force) {
    job_.progress.Warning(fmt::format(
        "{} has new features, so it loses {} pair(s) that another program wrote or changed",
        job_.scene.images.at(id).name, foreign));
  }
  return pairs_of_[id];
}

}  // namespace tiepoint
