#pragma once

#include "tiepoint/features.h"

namespace tiepoint {

// Returns the descriptors that the same features would have in the photo's mirror image. The axis
// of an upright feature stays as it is, and that of any other is mirrored with the photo.
// Returns none for learned descriptors, whose layout is unknown.
Descriptors MirroredDescriptors(const Descriptors& descriptors, bool are_upright);

}  // namespace tiepoint
