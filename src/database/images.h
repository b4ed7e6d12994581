#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "base/photo_projection.h"
#include "database/cameras.h"
#include "tiepoint/features.h"

namespace tiepoint {

using ImageId = std::int64_t;

// What is known of the photo behind an image, and of how its features were made.
struct ImageOrigin {
  // Tells whether the features came from another program. They then have no recipe and no hash of
  // their keypoints, and `descriptors_hash` covers both arrays.
  bool has_imported_features() const { return recipe == 0; }

  // Tells whether another program added the image, so that only its photo's content is known.
  bool is_added_by_other_program() const {
    return has_imported_features() && descriptors_hash == 0;
  }

  // This stands for the sizes and times of the photo's file and its mask's.
  Hash file_stamp = 0;
  // This is the hash of the photo's file, or 0 if that is unknown.
  Hash content_hash = 0;
  // This is the hash of the mask's file, or 0 if there is none.
  Hash mask_hash = 0;
  // This tells whether a mask file or transparency hides any pixels.
  bool masked = false;
  int width = 0;
  int height = 0;
  std::string camera_name = {};
  std::optional<double> exif_focal_px = {};
  // This is EXIF's code, from 1 to 8.
  int orientation = 1;
  RecipeId recipe = 0;
  // This many pixels of the photo make one pixel of the image in which features were found.
  double pixel_size = 1;
  Hash keypoints_hash = 0;
  Hash descriptors_hash = 0;
  // This counts the times that another program has written the image's features.
  int foreign_feature_edit_count = 0;
  // This tells whether another program has given the image its camera.
  bool camera_edited = false;
  // With this, no camera option moves the image to another camera.
  bool camera_pinned = false;
  // This is the revision of the code that decoded the photo and its EXIF. If it is 0, the next
  // three fields are unknown.
  int decoder_revision = 0;
  // This hash of the decoded pixels stays the same when only the photo's tags change.
  Hash pixel_hash = 0;
  // This stands for the position in the photo's tags, and is 0 if there is none.
  Hash gps_hash = 0;
  double digital_zoom = 1;
  // These three come from XMP. The last two are as in a PosePrior.
  PhotoProjection projection = PhotoProjection::kUntagged;
  std::optional<std::array<double, 3>> position_std_m = {};
  std::optional<std::array<double, 3>> gravity = {};
};

// What a database holds for one image, without the arrays.
struct ImageRecord {
  std::string name;
  CameraId camera = 0;
  // This is empty if the image has no row of keypoints.
  std::optional<int> feature_count = {};
  // This is empty if another program added the image, and no job has read its photo since.
  std::optional<ImageOrigin> origin = {};
  // This is empty if the image has no descriptors that can be matched.
  std::optional<FeatureType> feature_type = {};
  // An image is left out while its photo is gone, unlisted or no longer fits its features. Its work
  // is kept, but no mapper or export gets it, and it is paired with nothing new.
  bool left_out = false;
  // This takes the place of the option `masks` for this image, if the stand-in has since been given
  // other masks for other photos. An empty path means no masks.
  std::optional<std::filesystem::path> mask_path_override = {};
  // This takes the place of the camera model and parameters in the options, if those have since
  // been given for other photos. It has no parameters if none were given for this one.
  std::optional<Camera> own_camera = {};

  // Tells whether another program made or changed the features.
  bool HasForeignFeatures() const {
    return feature_count &&
           (!origin || origin->has_imported_features() || origin->foreign_feature_edit_count > 0);
  }
};

std::map<ImageId, ImageRecord> ReadImages(Connection& db);

// Returns an id above every image id that the database has ever used.
ImageId NextImageId(Connection& db);

// Adds the image with its frame, or updates all but its name. Its camera must exist.
void WriteImage(Connection& db, ImageId id, const ImageRecord& record);

// Gives images new names. They may exchange names.
void RenameImages(Connection& db, const std::map<ImageId, std::string>& names);

// Removes the image with its features, frame and position, but not its pairs.
void DeleteImage(Connection& db, ImageId id);

}  // namespace tiepoint
