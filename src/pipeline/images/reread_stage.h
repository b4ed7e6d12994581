#pragma once

#include "pipeline/images/compare_stage.h"

namespace tiepoint {

// Decodes photos whose features would otherwise stand: those that older code read, and those of
// another program's features that are new to Tiepoint or have changed. It brings their images'
// records up to date, and skips the ones that no longer fit those features. Returns the photos that
// need new features after all.
std::vector<PhotoTask> RereadPhotos(Job& job, const std::vector<const ComparedPhoto*>& photos);

}  // namespace tiepoint
