#pragma once

// The sizes and structures on which SIFT's OpenCL kernels and their host must agree. This header
// also compiles as OpenCL C; see base/portable.h.

#ifdef __cplusplus
#include "base/portable.h"

namespace tiepoint::sift {
#endif

// The number of work items in a group of any kernel. Describe() has one for each element.
TIEPOINT_INTEGER(kSiftItemsPerGroup, 128);

// A quad is four adjacent samples of a row, of which the first has a multiple of 4 as its column.
// The kernels that go through whole planes give each work item one quad in each of this many rows.
TIEPOINT_INTEGER(kClRowsPerItem, 8);
// A group's tile has this many columns and rows. Those of a blur include its halo of columns.
TIEPOINT_INTEGER(kClTileColumns, 256);
TIEPOINT_INTEGER(kClTileQuads, kClTileColumns / 4);
TIEPOINT_INTEGER(kClTileRows, kSiftItemsPerGroup / kClTileQuads * kClRowsPerItem);

// A filter's table has the weights at the offsets from -kBlurTableRadius to kBlurTableRadius. Those
// beyond the filter's radius are zero, so that several samples can share one loop over the offsets.
TIEPOINT_INTEGER(kBlurTableRadius, 36);
TIEPOINT_INTEGER(kBlurTableSize, 2 * kBlurTableRadius + 1);

// Returns the number of quads of halo that a blur needs on each side of its tile.
TIEPOINT_INLINE int BlurHaloQuads(int radius) { return (radius + 3) / 4; }

// Returns the number of columns that a group blurs.
TIEPOINT_INLINE int BlurredColumnsPerTile(int radius) {
  return kClTileColumns - 8 * BlurHaloQuads(radius);
}

// The size of a plane, and where it lies in the pyramid's storage. It is an ImagePlaneLayout whose
// members have the same sizes on every device.
struct OpenClPlaneLayout {
  uint64_t offset_floats;
  int width;
  int height;
  int pitch;
  int padding;
};

// The numbers of a ScaleSpace that the kernels read.
struct OpenClScaleSpaceNumbers {
  struct OpenClPlaneLayout working_image;
  int searched_levels_per_octave;
  int first_octave_upsampling;
  float downscale_x;
  float initial_blur_sigma;
};

#ifdef __cplusplus
}  // namespace tiepoint::sift
#endif
