#pragma once

// COLMAP's way with cameras, for its stand-in.

#include "pipeline/images/photo_source.h"
#include "pipeline/job/job.h"

namespace tiepoint {

// Camera options are for the new photos, and the other images keep their cameras. If there are no
// new ones, options that are given are for all of `photos`.
void PinOtherCameras(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
