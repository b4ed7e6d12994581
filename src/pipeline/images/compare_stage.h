#pragma once

#include "pipeline/images/photo_source.h"
#include "pipeline/job/job.h"

namespace tiepoint {

struct PhotoTask {
  const PhotoSource* source;
  std::optional<ImageId> id;  // If the name is in the database.
};

struct ComparedPhoto : PhotoTask {
  // Tells whether it is known to have other content than the image's photo had.
  bool HasChanged(const ImageRecord& image) const;

  std::optional<PhotoContent> content;  // Empty if it is unreadable, or there was no need to know.
};

struct Comparison {
  std::vector<PhotoTask> tasks;  // These photos need features.
  // Whether the photos come from a second folder, which only the stand-in adds.
  bool is_second_folder = false;
};

// Compares the photos with the images, follows those that were renamed, and adds to the job's
// skipped files those that no longer fit another program's features. Throws, with nothing stored,
// if they are of another shoot, or if an option would cost another program's matches.
Comparison ComparePhotos(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
