#pragma once

#include "image/photo.h"
#include "tiepoint/features.h"

namespace tiepoint::test {

// COLMAP's descriptor from its definition: in doubles, with the library's exp and atan2, on the
// image blurred once to the keypoint's scale. It shares no code with the extractors.
SiftDescriptor PlainDescriptor(const GreyImage& image, const Keypoint& keypoint);

}  // namespace tiepoint::test
