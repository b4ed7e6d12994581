#pragma once

// From a folder, or a video, to features.

#include "pipeline/images/missing_stage.h"

namespace tiepoint {

// All of the stages up to SettlePhotos(), for the request's folder or video, or a shard's share.
void ExtractPhotos(Job& job);

// Reports the skipped and the missing photos. Throws if no photo could be used.
void SettlePhotos(Job& job, const std::vector<PhotoSource>& photos, const NameTest& in_scope);

// Stores the job's photo folder with its next write.
void StorePhotoFolder(Job& job);

}  // namespace tiepoint
