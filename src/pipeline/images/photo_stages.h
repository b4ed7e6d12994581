#pragma once

// From a folder, or a video, to features.

#include "pipeline/images/photo_source.h"

namespace tiepoint {

// All of the stages up to SettlePhotos(), for the request's folder or video, or a shard's share.
void ExtractPhotos(Job& job);

// Reports the skipped and the missing photos, and stores their folder.
void SettlePhotos(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
