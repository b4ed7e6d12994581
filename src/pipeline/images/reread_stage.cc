#include "pipeline/images/reread_stage.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "pipeline/images/position_update.h"
#include "pipeline/images/tag_warnings.h"
#include "pipeline/options/recipes.h"

namespace tiepoint {
namespace {

// Programs round positions differently, so a keypoint is hidden only if its neighbours are too.
bool IsHiddenByMask(const Keypoint& point, const GreyImage& mask) {
  const auto pixel_of = [](float position, int size) {
    return static_cast<int>(std::fmin(std::fmax(position, 0.0f), size - 1.0f));
  };
  for (const float down : {-1.0f, 0.0f, 1.0f}) {
    const std::uint8_t* row = mask.Row(pixel_of(point.y + down, mask.height()));
    for (const float across : {-1.0f, 0.0f, 1.0f}) {
      if (row[pixel_of(point.x + across, mask.width())] != 0) return false;
    }
  }
  return true;
}

// What decoding a photo has shown.
struct PhotoDecodingResult {
  // This is empty if the photo could not be decoded.
  std::optional<ImageOrigin> origin;
  PhotoMetadata metadata;
  bool is_stretched = false;
  // This says why the photo cannot be used, and is empty if it can.
  std::string why_unusable;
};

// Tells whether the photo decodes to the pixels that the image's features were found in. Format 1
// has no hash of them, but its code decoded all but stretched images as today's does.
bool HasSamePixels(const ImageRecord& image, const PhotoDecodingResult& reading) {
  if (!reading.origin || !image.origin) return false;
  const Hash stored = image.origin->pixel_hash;
  return stored != 0 ? stored == reading.origin->pixel_hash : !reading.is_stretched;
}

class PhotoRereadStage {
 public:
  PhotoRereadStage(Store& store, std::size_t decoding_bytes)
      : store_(store), reader_(decoding_bytes) {}

  PhotoDecodingResult Read(const IdentifiedPhoto& photo, ImageId id) {
    const ImageRecord& image = store_.catalog().images.at(id);
    PhotoDecodingResult reading;
    try {
      DecodedPhoto decoded = reader_.Read(*photo.source);
      reading = {decoded.origin,
                 std::move(decoded.photo.metadata),
                 decoded.photo.is_contrast_stretched,
                 {}};
      if (image.HasForeignFeatures()) RequireForeignFeaturesFitPhoto(photo, id, decoded.origin);
    } catch (const Interrupted&) {
      throw;
    } catch (const UnsupportedImage& error) {
      // The other program may read a format that Tiepoint does not.
      if (photo.HasChanged(image) || !photo.source->mask.empty())
        reading.why_unusable = error.what();
    } catch (const Error& error) {
      reading.why_unusable = error.what();
    }
    return reading;
  }

  // Stores what the reading tells of the photo, and keeps all that is known of its features.
  void UpdateImageRecord(const IdentifiedPhoto& photo, ImageId id,
                         const PhotoDecodingResult& reading) {
    ImageRecord image = store_.catalog().images.at(id);
    // Another program chose the camera of an image that it added.
    const Camera& camera = store_.catalog().CameraOf(id);
    const std::optional<ImageOrigin> before = image.origin;
    const ImageOrigin kept = before.value_or(
        ImageOrigin{.width = camera.width, .height = camera.height, .camera_edited = true});
    ImageOrigin origin = reading.origin.value_or(kept);
    if (photo.content) origin.content_hash = photo.content->photo;
    origin.file_stamp = photo.source->file_stamp;
    origin.decoder_revision = kPhotoDecoderRevision;
    origin.masked = kept.has_imported_features() ? origin.mask_hash != 0 : origin.masked;
    origin.recipe = kept.recipe;
    origin.pixel_size = kept.pixel_size;
    origin.keypoints_hash = kept.keypoints_hash;
    origin.descriptors_hash = kept.descriptors_hash;
    origin.foreign_feature_edit_count = kept.foreign_feature_edit_count;
    origin.camera_edited = kept.camera_edited;
    origin.camera_pinned = kept.camera_pinned;
    image.origin = origin;
    PositionUpdate position;
    if (!origin.is_added_by_other_program())
      position = PositionUpdateFor(before, origin, reading.metadata);
    store_.PutImage(id, image, position);
  }

 private:
  // Throws an Error with the cause unless the image's features are still those of the photo.
  void RequireForeignFeaturesFitPhoto(const IdentifiedPhoto& photo, ImageId id,
                                      const ImageOrigin& now) const {
    constexpr std::string_view kRemedy = "`run --force` replaces that program's work";
    const ImageRecord& image = store_.catalog().images.at(id);
    const Camera& camera = store_.catalog().CameraOf(id);
    if (now.width != camera.width || now.height != camera.height) {
      Fail("it is {}x{}, but the features of another program are for {}x{}; {}", now.width,
           now.height, camera.width, camera.height, kRemedy);
    }
    if (image.origin && photo.HasChanged(image) && image.origin->pixel_hash != now.pixel_hash)
      Fail("it has changed since another program wrote its features; {}", kRemedy);
    if (photo.source->mask.empty()) return;
    const GreyImage mask = ReadMask(*photo.source, now);
    const auto hidden = std::ranges::count_if(
        store_.KeypointsOf(id), [&](const Keypoint& point) { return IsHiddenByMask(point, mask); });
    if (hidden > 0)
      Fail("its mask hides {} features that another program wrote; {}", hidden, kRemedy);
  }

  Store& store_;
  PhotoReader reader_;
};

}  // namespace

PhotoRereadResult RereadPhotos(const std::vector<const IdentifiedPhoto*>& photos, Store& store,
                               Runtime& runtime) {
  if (photos.empty()) return {};
  PhotoRereadStage stage(store, runtime.memory().decoding_bytes);
  std::vector<PhotoDecodingResult> readings(photos.size());
  runtime.progress().Begin("check", photos.size(), "photos");
  ParallelFor(photos.size(), runtime.threads(), [&](std::size_t i) {
    runtime.ThrowIfStopped();
    readings[i] = stage.Read(*photos[i], photos[i]->id.value_or(0));
    runtime.progress().Step();
  });
  PhotoRereadResult result;
  TagWarnings tag_warnings;
  for (std::size_t i = 0; i < photos.size(); ++i) {
    const ImageId id = photos[i]->id.value_or(0);
    const ImageRecord& image = store.catalog().images.at(id);
    if (!image.HasForeignFeatures() && !HasSamePixels(image, readings[i])) {
      result.tasks.push_back(*photos[i]);
    } else if (!readings[i].why_unusable.empty()) {
      result.skipped.push_back({image.name, readings[i].why_unusable});
    } else {
      stage.UpdateImageRecord(*photos[i], id, readings[i]);
      tag_warnings.AddPhoto(image.name, readings[i].metadata);
    }
  }
  tag_warnings.Report(runtime.progress());
  return result;
}

}  // namespace tiepoint
