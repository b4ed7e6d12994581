#pragma once

// Each stage does what is missing or out of date, and keeps the job's scene in step.

#include "pipeline/job.h"
#include "pipeline/photo_source.h"

namespace tiepoint {

struct PhotoTask {
  const PhotoSource* source;
  std::optional<ImageId> id;  // If the name is in the database.
};

// All of the stages up to SettlePhotos(), for the request's folder or video, or a shard's share.
void ExtractPhotos(Job& job);

// Compares the photos with the images, follows those that were renamed, and returns those that need
// features. Throws, with nothing stored, if an option would cost another program's matches.
std::vector<PhotoTask> ComparePhotos(Job& job, const std::vector<PhotoSource>& photos);

// Adds those that it cannot read to the job's skipped files.
void ExtractFeatures(Job& job, const std::vector<PhotoTask>& tasks);

// Reports the images whose photos are gone or were skipped, or prunes them.
void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos);

// Reports the skipped and the missing photos, and stores their folder.
void SettlePhotos(Job& job, const std::vector<PhotoSource>& photos);

// Rejects the verified pairs that contradict the others, and restores those that no longer do.
void CheckViewGraph(Job& job);

}  // namespace tiepoint
