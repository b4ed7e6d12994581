#pragma once

#include <functional>
#include <string>

#include "pipeline/images/photo_source.h"
#include "pipeline/job/job.h"

namespace tiepoint {

using NameTest = std::function<bool(const std::string&)>;

// Prunes the images whose names pass the test, unless another program has worked on them.
void PruneOwnImages(Job& job, const NameTest& is_unwanted);

// Leaves out the images whose photos are gone, unlisted or skipped, or prunes them, and takes in
// again those whose photos are back. An image whose name is not `in_scope` stays as it is.
void SettleMissingPhotos(Job& job, const std::vector<PhotoSource>& photos,
                         const NameTest& in_scope);

}  // namespace tiepoint
