#pragma once

#include <map>
#include <vector>

#include "database/match_check.h"
#include "database/records.h"

namespace tiepoint {

// A database's records, without their blobs. A job keeps its copy in step with what it writes.
struct Scene : Records {
  // Throws if an image's camera is missing or damaged.
  explicit Scene(Connection& db);

  // Both are in natural name order. The second omits the images that are left out.
  std::vector<ImageId> ImagesByName() const;
  std::vector<ImageId> ImagesWithFeatures() const;

  // Returns the images that a mapper would get with a camera of another size than their photo's.
  std::vector<ImageId> ImagesOfOtherSizeThanTheirCameras() const;

  // Finds the name as it is, or else with its accents spelt otherwise.
  std::optional<ImageId> ImageNamed(const std::string& name) const;

  // For each image that has any.
  std::map<ImageId, std::vector<ImagePair>> PairsByImage() const;

  // Takes the pairs of the images that are left out from `pairs`, and returns them.
  std::map<ImagePair, PairRecord> TakeLeftOutPairs();

  const Camera& CameraOf(ImageId image) const { return cameras.at(images.at(image).camera).camera; }

  MatchedImage MatchedImageOf(ImageId id) const;

  // Of a plan that goes by appearance. Calibration samples no others, as they depend on it.
  std::optional<std::vector<ImagePair>> first_round;
  CameraId next_camera_id;
  ImageId next_image_id;
};

}  // namespace tiepoint
