#pragma once

#include "pipeline/images/photo_source.h"

namespace tiepoint {

// Reports the images whose photos are gone or were skipped, or prunes them.
void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos);

}  // namespace tiepoint
