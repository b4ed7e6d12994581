#pragma once

#include <set>
#include <string>

#include "pipeline/images/photo_source.h"

namespace tiepoint {

// Prunes the images of the frames that the job has removed from its photo folder.
void PruneRemovedFrames(Job& job, const std::set<std::string>& names);

// Reports the images whose photos are gone or were skipped, or prunes them.
void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
