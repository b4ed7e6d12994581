#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "image/photo.h"
#include "image/photo_folder.h"
#include "pipeline/images/camera_chooser.h"
#include "pipeline/images/photo_source.h"

namespace tiepoint {

// A photo's features as they come from extraction, a shard or an import.
struct NewImageFeatures {
  ImageOrigin origin;
  PhotoMetadata metadata;
  KeypointBlob keypoints;
  std::shared_ptr<const Descriptors> descriptors;
};

// Says how new features are taken into a database.
struct ImageWriterOptions {
  CameraAssignmentRules cameras = {};
  // With this, new features may cost another program's pairs or position.
  bool may_discard_foreign_work = false;
};

// Adds images, or gives them new features. It chooses each one's camera, and works out which of its
// pairs and which position prior go with the old features. It is for one thread at a time.
class ImageWriter {
 public:
  ImageWriter(const ImageWriterOptions& options, Store& store)
      : may_discard_foreign_work_(options.may_discard_foreign_work),
        store_(store),
        camera_chooser_(options.cameras, store),
        pairs_by_image_(store.catalog().PairsByImage()) {}

  // Lets the new photos among the `tasks` join the cameras that another program made. It reads a
  // photo of each such camera from `photo_folder`, in at most `decoding_bytes` of memory.
  void AllowSharingOfForeignCameras(const std::vector<PhotoExtractionTask>& tasks,
                                    const std::filesystem::path& photo_folder,
                                    std::size_t decoding_bytes);

  // Returns the model of the camera that Write() would give the photo.
  CameraModel CameraModelFor(const PhotoExtractionTask& task, const ImageOrigin& origin) const;

  // Stores the features, and returns the image's id. `id` is empty for a new image. If the features
  // would cost foreign work that must stay, it adds the photo to refused_photos() and returns
  // nothing.
  std::optional<ImageId> Write(const std::string& name, std::optional<ImageId> id,
                               NewImageFeatures features);

  const std::vector<SkippedFile>& refused_photos() const { return refused_photos_; }

 private:
  ImageId AddImage(const std::string& name, NewImageFeatures features);
  std::optional<ImageId> ReplaceFeatures(const std::string& name, ImageId id,
                                         NewImageFeatures features);
  bool LosesForeignPosition(ImageId id, const NewImageFeatures& features,
                            const PositionUpdate& update);
  std::size_t CountForeignPairsOf(ImageId id);

  bool may_discard_foreign_work_;
  Store& store_;
  CameraChooser camera_chooser_;
  std::map<ImageId, std::vector<ImagePair>> pairs_by_image_;
  std::vector<SkippedFile> refused_photos_;
};

}  // namespace tiepoint
