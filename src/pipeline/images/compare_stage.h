#pragma once

#include "pipeline/images/photo_source.h"

namespace tiepoint {

struct PhotoTask {
  const PhotoSource* source;
  std::optional<ImageId> id;  // If the name is in the database.
};

// Compares the photos with the images, follows those that were renamed, and returns those that need
// features. Throws, with nothing stored, if an option would cost another program's matches.
std::vector<PhotoTask> ComparePhotos(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
