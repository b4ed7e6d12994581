#pragma once

#include <map>
#include <optional>
#include <string>

#include "database/cameras.h"
#include "tiepoint/features.h"
#include "tiepoint/gps.h"

namespace tiepoint {

using ImageId = std::int64_t;

// The photo behind an image, and how its features were made.
struct ImageOrigin {
  Hash content_hash = 0;
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;
  int width = 0;
  int height = 0;
  std::string camera_name;
  std::optional<double> exif_focal_px;
  int orientation = 1;
  RecipeId recipe = 0;
  double pixel_size = 1;  // Full-size pixels to one of the image in which features were found.
  Hash keypoints_hash = 0;
  Hash descriptors_hash = 0;

  // Such features have no recipe and no hash of their keypoints; the other hash covers both arrays.
  bool imported() const { return recipe == 0; }
};

struct ImageRecord {
  std::string name;
  CameraId camera = 0;
  std::optional<int> feature_count;   // Empty if it has no row of keypoints.
  std::optional<ImageOrigin> origin;  // Empty if another program added the image.
  FeatureType feature_type = FeatureType::kSift;
};

std::map<ImageId, ImageRecord> ReadImages(Connection& db);

// Above every id that was ever used.
ImageId NextImageId(Connection& db);

// Adds or updates the image, with its frame. Its camera must exist.
void WriteImage(Connection& db, ImageId id, const ImageRecord& record);

// Replaces the position of an image that has an origin, or removes it.
void WritePosition(Connection& db, ImageId id, const std::optional<GpsFix>& position);

std::optional<GpsFix> ReadPosition(Connection& db, ImageId id);

}  // namespace tiepoint
