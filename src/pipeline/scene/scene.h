#pragma once

#include <map>
#include <vector>

#include "database/match_check.h"
#include "database/pairs.h"

namespace tiepoint {

// A database's records, without their blobs. A job keeps its copy in step with what it writes.
struct Scene {
  // Throws if an image's camera is missing or damaged.
  explicit Scene(Connection& db);

  // Both in natural name order.
  std::vector<ImageId> ImagesByName() const;
  std::vector<ImageId> ImagesWithFeatures() const;

  // For each image that has any.
  std::map<ImageId, std::vector<ImagePair>> PairsByImage() const;

  const Camera& CameraOf(ImageId image) const { return cameras.at(images.at(image).camera).camera; }

  MatchedImage MatchedImageOf(ImageId id) const;

  std::map<CameraId, CameraRecord> cameras;
  std::map<ImageId, ImageRecord> images;
  std::map<ImagePair, PairRecord> pairs;
  // Of a plan that goes by appearance. Calibration samples no others, as they depend on it.
  std::optional<std::vector<ImagePair>> first_round;
  CameraId next_camera_id;
  ImageId next_image_id;
};

}  // namespace tiepoint
