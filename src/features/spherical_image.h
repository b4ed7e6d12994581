#pragma once

// Prepares a spherical photo for an extractor, which knows only flat images. The photo is widened
// by a margin on each side that repeats the columns beyond the seam, so that a feature there is
// found and described whole. A mask then keeps the keypoints out of the margins and off the poles.

#include <cstdint>

#include "tiepoint/features.h"
#include "tiepoint/image_view.h"

namespace tiepoint {

// No keypoint lies further from the equator than this. The rows beyond are stretched over three
// times, which few descriptors survive. They are a fifth of the photo, but show 5% of the sphere.
constexpr double kMaxFeatureLatitudeDegrees = 72;

// Returns the width of each margin of a photo that is `width` pixels wide.
int SeamMarginPx(int width);

// Returns the width of that photo with both margins.
inline int WidthWithSeamMargins(int width) { return width + 2 * SeamMarginPx(width); }

// Writes the photo with its margins to `out`, with no gaps between rows.
void CopyWithSeamMargins(const ImageView& photo, void* out);

// Writes the mask of that widened photo to `out`. `mask` is the photo's own, and may be empty.
void WriteMaskWithSeamMargins(const ImageView& mask, int width, int height, std::uint8_t* out);

// Moves the keypoints of the widened photo to where they lie in the photo itself.
void RemoveSeamMargin(int width, Features& features);

}  // namespace tiepoint
