#pragma once

#include <map>
#include <optional>
#include <string>

#include "database/cameras.h"
#include "tiepoint/features.h"

namespace tiepoint {

using ImageId = std::int64_t;

// The photo behind an image, and how its features were made.
struct ImageOrigin {
  Hash file_stamp = 0;  // Of the sizes and times of the photo and its mask.
  Hash content_hash = 0;
  Hash mask_hash = 0;   // 0 if it has no mask file.
  bool masked = false;  // By that, or by transparency.
  int width = 0;
  int height = 0;
  std::string camera_name = {};
  std::optional<double> exif_focal_px = {};
  int orientation = 1;
  RecipeId recipe = 0;
  double pixel_size = 1;  // Full-size pixels to one of the image in which features were found.
  Hash keypoints_hash = 0;
  Hash descriptors_hash = 0;
  int feature_edits = 0;  // These two by other programs.
  bool camera_edited = false;
  bool camera_pinned = false;  // No camera option moves the image to another.
  // The revision of the code that decoded the photo and its EXIF. With 0, the next three are
  // unknown.
  int reading_revision = 0;
  Hash pixel_hash = 0;  // It stays the same when only the photo's tags change.
  Hash gps_hash = 0;    // It stands for EXIF's position, and is 0 if there is none.
  double digital_zoom = 1;

  // Such features have no recipe and no hash of their keypoints; the other hash covers both arrays.
  bool imported() const { return recipe == 0; }

  // Another program added the image, and all that is known of its photo is the content.
  bool adopted() const { return imported() && descriptors_hash == 0; }
};

struct ImageRecord {
  std::string name;
  CameraId camera = 0;
  std::optional<int> feature_count;              // Empty if it has no row of keypoints.
  std::optional<ImageOrigin> origin;             // Empty if another program added the image.
  std::optional<FeatureType> feature_type = {};  // Empty without descriptors that can be matched.
  // Whether its photo is gone, unlisted or no longer fits its features. Its work is kept, but no
  // mapper or export gets it, and it is paired with nothing new.
  bool left_out = false;
  // What stands in for the option `masks`, if the stand-in has since been given another for other
  // photos. An empty path means no masks.
  std::optional<std::filesystem::path> own_masks = {};

  // Made or changed by another program.
  bool HasForeignFeatures() const {
    return feature_count && (!origin || origin->imported() || origin->feature_edits > 0);
  }
};

std::map<ImageId, ImageRecord> ReadImages(Connection& db);

// Above every id that was ever used.
ImageId NextImageId(Connection& db);

// Adds the image with its frame, or updates all but its name. Its camera must exist.
void WriteImage(Connection& db, ImageId id, const ImageRecord& record);

// The images may exchange names.
void RenameImages(Connection& db, const std::map<ImageId, std::string>& names);

// With its features, frame and position, but not its pairs.
void DeleteImage(Connection& db, ImageId id);

}  // namespace tiepoint
