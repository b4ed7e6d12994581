#pragma once

#include "multiview/look_alikes/mirrored_images.h"
#include "store/store.h"

namespace tiepoint {

// Returns a matcher of the strongest features of the images with these ids, on the CPU. It finds
// nothing for an image without descriptors.
TrialMatcher MakeTrialMatcher(std::span<const ImageId> ids, Store& store);

}  // namespace tiepoint
