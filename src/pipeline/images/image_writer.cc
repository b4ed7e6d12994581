#include "pipeline/images/image_writer.h"

#include <algorithm>

#include "base/fail.h"
#include "pipeline/images/position_update.h"
#include "pipeline/images/same_picture.h"

namespace tiepoint {
namespace {

bool AreSameFeatures(const std::optional<ImageOrigin>& before, const ImageOrigin& now) {
  return before && before->foreign_feature_edit_count == 0 &&
         before->pixel_size == now.pixel_size && before->keypoints_hash == now.keypoints_hash &&
         before->descriptors_hash == now.descriptors_hash;
}

// Throws unless the store has this camera, and it has the photo's size.
void RequireCameraOfSameImageSize(const Store& store, CameraId id, const std::string& name,
                                  const ImageOrigin& origin) {
  const auto record = store.catalog().cameras.find(id);
  if (record == store.catalog().cameras.end()) Fail("{}: it has no camera {}", store.name(), id);
  const Camera& camera = record->second.camera;
  if (camera.width == origin.width && camera.height == origin.height) return;
  Fail("{}: it is {}x{}, but camera {} is {}x{}", name, origin.width, origin.height, id,
       camera.width, camera.height);
}

}  // namespace

void ImageWriter::AllowSharingOfForeignCameras(const std::vector<PhotoExtractionTask>& tasks,
                                               const std::filesystem::path& photo_folder,
                                               std::size_t decoding_bytes) {
  if (std::ranges::all_of(tasks,
                          [](const PhotoExtractionTask& task) { return task.id.has_value(); }))
    return;
  camera_chooser_.AllowSharingOfForeignCameras([&](const std::string& name)
                                                   -> std::optional<ImageOrigin> {
    try {
      return PhotoReader(decoding_bytes).Read({.name = name, .photo = photo_folder / name}).origin;
    } catch (const Error&) {
      return std::nullopt;
    }
  });
}

CameraModel ImageWriter::CameraModelFor(const PhotoExtractionTask& task,
                                        const ImageOrigin& origin) const {
  const Catalog& catalog = store_.catalog();
  if (task.id && camera_chooser_.ImageKeepsForeignCamera(catalog.images.at(*task.id), origin))
    return catalog.CameraOf(*task.id).model;
  const std::optional<CameraId> pinned = camera_chooser_.rules().camera_for_new_images;
  if (!task.id && pinned && catalog.cameras.contains(*pinned))
    return catalog.cameras.at(*pinned).camera.model;
  return camera_chooser_.PriorFor(task.source->name, origin).camera.model;
}

std::optional<ImageId> ImageWriter::Write(const std::string& name, std::optional<ImageId> id,
                                          NewImageFeatures features) {
  if (id) return ReplaceFeatures(name, *id, std::move(features));
  return AddImage(name, std::move(features));
}

ImageId ImageWriter::AddImage(const std::string& name, NewImageFeatures features) {
  ImageOrigin& origin = features.origin;
  const std::optional<CameraId> pinned = camera_chooser_.rules().camera_for_new_images;
  if (pinned) RequireCameraOfSameImageSize(store_, *pinned, name, origin);
  origin.camera_edited = false;
  origin.camera_pinned = pinned.has_value();
  PositionUpdate position = PositionUpdateFor(std::nullopt, origin, features.metadata);
  position.replaces = PositionUpdate::Replaces::kAnyPrior;
  const CameraId camera = pinned ? *pinned : camera_chooser_.CameraFor(name, origin);
  return store_.PutFeatures(std::nullopt,
                            {.record = {.name = name,
                                        .camera = camera,
                                        .origin = origin,
                                        .own_camera = camera_chooser_.OwnCameraOf(name, origin)},
                             .keypoints = std::move(features.keypoints),
                             .descriptors = std::move(features.descriptors),
                             .position = position});
}

std::optional<ImageId> ImageWriter::ReplaceFeatures(const std::string& name, ImageId id,
                                                    NewImageFeatures features) {
  ImageRecord image = store_.catalog().images.at(id);
  ImageOrigin& origin = features.origin;
  const bool keeps_pairs = AreSameFeatures(image.origin, origin);
  PositionUpdate position = PositionUpdateFor(image.origin, origin, features.metadata);
  std::string loss;
  if (LosesForeignPosition(id, features, position)) {
    position.replaces = PositionUpdate::Replaces::kAnyPrior;
    loss = "the position";
  } else if (image.feature_count && !keeps_pairs) {
    // An image without features has lost nothing here, since its pairs already mean nothing.
    if (const std::size_t count = CountForeignPairsOf(id)) loss = fmt::format("{} pair(s)", count);
  }
  if (!loss.empty() && !may_discard_foreign_work_) {
    refused_photos_.push_back(
        {name, fmt::format("its new features would cost {} that another program wrote or changed; "
                           "--force allows that",
                           loss)});
    return std::nullopt;
  }

  const bool keeps_camera = camera_chooser_.ImageKeepsForeignCamera(image, origin);
  origin.camera_edited = keeps_camera && (!image.origin || image.origin->camera_edited);
  origin.camera_pinned = keeps_camera && image.origin && image.origin->camera_pinned;
  if (!keeps_camera) image.camera = camera_chooser_.CameraFor(name, origin);
  image.origin = origin;
  image.left_out = false;
  return store_.PutFeatures(
      id, {.record = std::move(image),
           .keypoints = std::move(features.keypoints),
           .descriptors = std::move(features.descriptors),
           .position = position,
           .stale_pairs = keeps_pairs ? std::vector<ImagePair>() : pairs_by_image_[id]});
}

// A surveyed position stays with its picture through any edit, but is not another picture's.
bool ImageWriter::LosesForeignPosition(ImageId id, const NewImageFeatures& features,
                                       const PositionUpdate& update) {
  const std::optional<ImageOrigin>& before = store_.catalog().images.at(id).origin;
  const ImageOrigin& now = features.origin;
  if (!before || before->content_hash == 0 || now.content_hash == 0) return false;
  if (before->content_hash == now.content_hash || before->pixel_hash == now.pixel_hash ||
      AreSameFeatures(before, now)) {
    return false;
  }
  if (!store_.HasForeignPosition(id, update.stored_exif_position_hash,
                                 update.stored_position_std_m))
    return false;
  return !AreFeaturesOfSamePicture(store_.FeaturesOf(id),
                                   {ToKeypoints(features.keypoints), *features.descriptors},
                                   std::max(now.width, now.height));
}

std::size_t ImageWriter::CountForeignPairsOf(ImageId id) {
  return std::ranges::count_if(pairs_by_image_[id], [&](ImagePair pair) {
    return store_.catalog().pairs.at(pair).IsForeign();
  });
}

}  // namespace tiepoint
