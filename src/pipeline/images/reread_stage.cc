#include "pipeline/images/reread_stage.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "database/features.h"
#include "pipeline/images/position_update.h"

namespace tiepoint {
namespace {

// Programs round positions differently, so a keypoint is hidden only if its neighbours are too.
bool IsHidden(const Keypoint& point, const GreyImage& mask) {
  const auto place = [](float at, int size) {
    return static_cast<int>(std::fmin(std::fmax(at, 0.0f), size - 1.0f));
  };
  for (const float down : {-1.0f, 0.0f, 1.0f}) {
    const std::uint8_t* row = mask.Row(place(point.y + down, mask.height()));
    for (const float across : {-1.0f, 0.0f, 1.0f}) {
      if (row[place(point.x + across, mask.width())] != 0) return false;
    }
  }
  return true;
}

// What decoding a photo has shown.
struct Reading {
  std::optional<ImageOrigin> origin;  // Empty if it could not be decoded.
  PhotoMetadata metadata;
  bool is_stretched = false;
  std::string objection;  // Says why the photo cannot be used, or is empty.
};

class RereadStage {
 public:
  explicit RereadStage(Job& job) : job_(job), reader_(job.memory.decoding) {}

  Reading Read(const ComparedPhoto& photo, ImageId id) {
    const ImageRecord& image = job_.scene.images.at(id);
    Reading reading;
    try {
      DecodedPhoto decoded = reader_.Read(*photo.source);
      reading = {decoded.origin, std::move(decoded.photo.metadata), decoded.photo.is_stretched, {}};
      if (image.HasForeignFeatures()) RequireFit(photo, id, decoded.origin);
    } catch (const Interrupted&) {
      throw;
    } catch (const UnsupportedImage& error) {
      // The other program may read a format that Tiepoint does not.
      if (photo.HasChanged(image) || !photo.source->mask.empty()) reading.objection = error.what();
    } catch (const Error& error) {
      reading.objection = error.what();
    }
    return reading;
  }

  // Returns whether the photo needs new features.
  bool Apply(const ComparedPhoto& photo, ImageId id, const Reading& reading) {
    ImageRecord& image = job_.scene.images.at(id);
    if (!image.HasForeignFeatures() && !HasSamePixels(image, reading)) return true;
    if (!reading.objection.empty()) {
      job_.done.skipped.push_back({image.name, reading.objection});
      return false;
    }
    // Another program chose the camera of an image that it added.
    const Camera& camera = job_.scene.CameraOf(id);
    const std::optional<ImageOrigin> before = image.origin;
    const ImageOrigin kept = before.value_or(
        ImageOrigin{.width = camera.width, .height = camera.height, .camera_edited = true});
    ImageOrigin origin = reading.origin.value_or(kept);
    if (photo.content) origin.content_hash = photo.content->photo;
    origin.file_stamp = photo.source->stamp;
    origin.reading_revision = kReadingRevision;
    origin.masked = kept.imported() ? origin.mask_hash != 0 : origin.masked;
    origin.recipe = kept.recipe;
    origin.pixel_size = kept.pixel_size;
    origin.keypoints_hash = kept.keypoints_hash;
    origin.descriptors_hash = kept.descriptors_hash;
    origin.feature_edits = kept.feature_edits;
    origin.camera_edited = kept.camera_edited;
    origin.camera_pinned = kept.camera_pinned;
    image.origin = origin;
    const PositionUpdate position(before, origin, reading.metadata);
    job_.writer.Post([id, image, position, adopted = origin.adopted()](Connection& db) {
      WriteImage(db, id, image);
      if (!adopted && !position.MeetsForeignPrior(db, id)) position.Apply(db, id);
    });
    return false;
  }

 private:
  // Format 1 has no hash of the pixels. Its code decoded all but stretched images as today's does.
  static bool HasSamePixels(const ImageRecord& image, const Reading& reading) {
    if (!reading.origin || !image.origin) return false;
    const Hash stored = image.origin->pixel_hash;
    return stored != 0 ? stored == reading.origin->pixel_hash : !reading.is_stretched;
  }

  // Throws an Error with the cause unless the image's features are still those of the photo.
  void RequireFit(const ComparedPhoto& photo, ImageId id, const ImageOrigin& now) const {
    constexpr std::string_view kRemedy = "`run --force` replaces that program's work";
    const ImageRecord& image = job_.scene.images.at(id);
    const Camera& camera = job_.scene.CameraOf(id);
    if (now.width != camera.width || now.height != camera.height) {
      Fail("it is {}x{}, but the features of another program are for {}x{}; {}", now.width,
           now.height, camera.width, camera.height, kRemedy);
    }
    if (image.origin && photo.HasChanged(image) && image.origin->pixel_hash != now.pixel_hash)
      Fail("it has changed since another program wrote its features; {}", kRemedy);
    if (photo.source->mask.empty()) return;
    const GreyImage mask = ReadMask(*photo.source, now);
    const auto hidden = std::ranges::count_if(
        ToKeypoints(job_.reader.Call([&](Connection& db) { return ReadKeypoints(db, id); })),
        [&](const Keypoint& point) { return IsHidden(point, mask); });
    if (hidden > 0)
      Fail("its mask hides {} features that another program wrote; {}", hidden, kRemedy);
  }

  Job& job_;
  PhotoReader reader_;
};

}  // namespace

std::vector<PhotoTask> RereadPhotos(Job& job, const std::vector<const ComparedPhoto*>& photos) {
  if (photos.empty()) return {};
  RereadStage stage(job);
  std::vector<Reading> readings(photos.size());
  job.progress.Begin("check", photos.size(), "photos");
  ParallelFor(photos.size(), job.threads, [&](std::size_t i) {
    job.ThrowIfStopped();
    readings[i] = stage.Read(*photos[i], photos[i]->id.value_or(0));
    job.progress.Step();
  });
  std::vector<PhotoTask> tasks;
  for (std::size_t i = 0; i < photos.size(); ++i) {
    if (stage.Apply(*photos[i], photos[i]->id.value_or(0), readings[i]))
      tasks.push_back(*photos[i]);
  }
  return tasks;
}

}  // namespace tiepoint
