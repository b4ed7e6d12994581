#include "pipeline/images/image_store.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/feature_types.h"
#include "pipeline/images/position_update.h"
#include "pipeline/images/same_picture.h"

namespace tiepoint {
namespace {

bool AreSameFeatures(const std::optional<ImageOrigin>& before, const ImageOrigin& now) {
  return before && before->feature_edits == 0 && before->pixel_size == now.pixel_size &&
         before->keypoints_hash == now.keypoints_hash &&
         before->descriptors_hash == now.descriptors_hash;
}

}  // namespace

// Only a photo can tell what the images of another program's camera have in common.
void ImageStore::JoinForeignCameras(const std::vector<PhotoTask>& tasks) {
  if (std::ranges::all_of(tasks, [](const PhotoTask& task) { return task.id.has_value(); })) return;
  cameras_.OfferForeignCameras([&](const std::string& name) -> std::optional<ImageOrigin> {
    try {
      return PhotoReader(job_.memory.decoding)
          .Read({name, job_.photo_folder / name, {}, 0, 0})
          .origin;
    } catch (const Error&) {
      return std::nullopt;
    }
  });
}

std::optional<ImageId> ImageStore::Store(const std::string& name, std::optional<ImageId> known_id,
                                         NewFeatures features) {
  const ImageId id = known_id ? *known_id : job_.scene.next_image_id++;
  ImageRecord& image = job_.scene.images[id];
  const std::optional<ImageOrigin> before = image.origin;
  const PositionUpdate position(before, features.origin, features.metadata);
  const bool has_changed = before && before->content_hash != 0 &&
                           features.origin.content_hash != 0 &&
                           before->content_hash != features.origin.content_hash;
  // A surveyed position stays with its picture through any edit, but is not another picture's.
  const bool loses_position = has_changed && job_.reader.Call([&](Connection& db) {
    return position.MeetsForeignPrior(db, id);
  }) && IsOtherPicture(id, features);
  if (const std::string loss = WhatWouldBeLost(id, features, loses_position); !loss.empty()) {
    job_.done.skipped.push_back(
        {name, fmt::format("its new features would cost {} that another program wrote or changed; "
                           "--force allows that",
                           loss)});
    return std::nullopt;
  }

  std::vector<ImagePair> cleared;
  if (!AreSameFeatures(before, features.origin)) cleared = pairs_of_[id];
  for (const ImagePair pair : cleared) job_.scene.pairs[pair] = {};
  image.name = name;
  image.camera = ChooseCamera(image, !known_id, features.origin);
  image.origin = features.origin;
  image.feature_count = features.keypoints.rows();
  image.feature_type.reset();
  if (CountOf(*features.descriptors) == features.keypoints.rows())
    image.feature_type = TypeOf(*features.descriptors);
  image.left_out = false;
  const std::size_t bytes = features.keypoints.rows() * (sizeof(SiftDescriptor) + sizeof(Keypoint));
  job_.writer.Post(
      [id, image, cleared, position, replaces_position = loses_position || !known_id,
       features = std::move(features)](Connection& db) {
        for (const ImagePair pair : cleared) ClearPair(db, pair);
        WriteImage(db, id, image);
        if (replaces_position) {
          position.Overwrite(db, id);
        } else if (!position.MeetsForeignPrior(db, id)) {
          position.Apply(db, id);
        }
        WriteFeatures(db, id, features.keypoints, *features.descriptors);
      },
      bytes, "extract");
  return id;
}

bool ImageStore::IsOtherPicture(ImageId id, const NewFeatures& features) const {
  const std::optional<ImageOrigin>& before = job_.scene.images.at(id).origin;
  const ImageOrigin& now = features.origin;
  if (AreSameFeatures(before, now) || (before && before->pixel_hash == now.pixel_hash))
    return false;
  return !ShowSamePicture(job_.reader.Call([&](Connection& db) { return ReadFeatures(db, id); }),
                          {ToKeypoints(features.keypoints), *features.descriptors},
                          std::max(now.width, now.height));
}

std::string ImageStore::WhatWouldBeLost(ImageId id, const NewFeatures& features,
                                        bool loses_position) {
  const ImageRecord& image = job_.scene.images.at(id);
  if (job_.request.force) return {};
  if (loses_position) return "the position";
  // Without its old features, an image's pairs mean nothing.
  if (!image.feature_count || AreSameFeatures(image.origin, features.origin)) return {};
  const auto foreign = std::ranges::count_if(
      pairs_of_[id], [&](ImagePair pair) { return job_.scene.pairs[pair].IsForeign(); });
  return foreign > 0 ? fmt::format("{} pair(s)", foreign) : "";
}

// Notes in `origin` whether the choice is someone else's.
CameraId ImageStore::ChooseCamera(const ImageRecord& image, bool is_new, ImageOrigin& origin) {
  const std::optional<CameraId> named = job_.request.colmap.existing_camera;
  if (is_new && named) {
    const auto record = job_.scene.cameras.find(*named);
    if (record == job_.scene.cameras.end())
      Fail("{}: it has no camera {}", job_.request.database.string(), *named);
    const Camera& camera = record->second.camera;
    if (camera.width != origin.width || camera.height != origin.height) {
      Fail("{}: it is {}x{}, but camera {} is {}x{}", image.name, origin.width, origin.height,
           *named, camera.width, camera.height);
    }
    origin.camera_pinned = true;
    return *named;
  }
  const bool keeps = !is_new && cameras_.Keeps(image, origin);
  origin.camera_edited = keeps && (!image.origin || image.origin->camera_edited);
  origin.camera_pinned = keeps && image.origin && image.origin->camera_pinned;
  return keeps ? image.camera : cameras_.CameraFor(image.name, origin);
}

}  // namespace tiepoint
