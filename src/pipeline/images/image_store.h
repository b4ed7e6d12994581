#pragma once

#include <map>
#include <memory>

#include "image/photo.h"
#include "pipeline/images/camera_assignment.h"
#include "pipeline/images/compare_stage.h"

namespace tiepoint {

struct NewFeatures {
  ImageOrigin origin;
  PhotoMetadata metadata;
  KeypointBlob keypoints;
  std::shared_ptr<const Descriptors> descriptors;
};

// Adds images, or gives them new features, each in one transaction with the removal of the matches
// that would index the old ones. For one thread at a time.
class ImageStore {
 public:
  explicit ImageStore(Job& job) : job_(job), cameras_(job), pairs_of_(job.scene.PairsByImage()) {}

  // Lets the new photos among these join the cameras that another program made.
  void JoinForeignCameras(const std::vector<PhotoTask>& tasks);

  // `id` is empty for a new image. If that would cost another program's pairs or position and the
  // job is not forced, this adds the photo to the job's skipped files instead, and returns nothing.
  std::optional<ImageId> Store(const std::string& name, std::optional<ImageId> id,
                               NewFeatures features);

 private:
  bool IsOtherPicture(ImageId id, const NewFeatures& features) const;
  std::string WhatWouldBeLost(ImageId id, const NewFeatures& features, bool loses_position);
  CameraId ChooseCamera(const ImageRecord& image, bool is_new, ImageOrigin& origin);

  Job& job_;
  CameraAssignment cameras_;
  std::map<ImageId, std::vector<ImagePair>> pairs_of_;
};

}  // namespace tiepoint
