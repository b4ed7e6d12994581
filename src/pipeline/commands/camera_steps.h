#pragma once

// The steps that give the images their cameras, rigs and frames.

#include "pipeline/commands/job.h"
#include "pipeline/images/photo_source.h"

namespace tiepoint {

// If the job gives intrinsics together with a subfolder or an image list, this makes them apply
// only to the `photos` that those select. Otherwise they apply to all images.
void LimitIntrinsicsToSelectedPhotos(Job& job, const std::string& subfolder,
                                     const std::vector<PhotoSource>& photos);

void AssignCamerasAndRigs(Job& job);

}  // namespace tiepoint
