#pragma once

// Each stage does what is missing or out of date, and keeps the job's scene in step.

#include "base/name_list.h"
#include "pipeline/job.h"
#include "pipeline/photo_source.h"

namespace tiepoint {

struct PhotoTask {
  const PhotoSource* source;
  std::optional<ImageId> id;  // If the name is in the database.
};

// Compares the photos with the images, follows those that were renamed, and returns those that need
// features. Throws, with nothing stored, if an option would cost another program's matches.
std::vector<PhotoTask> ComparePhotos(Job& job, const std::vector<PhotoSource>& photos);

// Adds those that it cannot read to the job's skipped files.
void ExtractFeatures(Job& job, const std::vector<PhotoTask>& tasks);

// Reports the images whose photos are gone or were skipped, or prunes them.
void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos);

// Adds the pairs of the pairing rule, and of the list, to those already planned, or prunes the
// rest.
void PlanPairs(Job& job, const std::optional<NameList>& list);

// Calibrates cameras on the way.
void MatchAndVerify(Job& job);

// Rejects the verified pairs that contradict the others, and restores those that no longer do.
void CheckViewGraph(Job& job);

}  // namespace tiepoint
