// The views of the pyramid that SIFT's OpenCL kernels and the portable headers read. They have the
// names and members of those in scale_space.h, which defines the pyramid.

#define KERNEL __kernel __attribute__((reqd_work_group_size(kSiftItemsPerGroup, 1, 1))) void

struct ImagePlane {
  __global float* data;
  int width;
  int height;
  int pitch;
};

static struct ImagePlane PlaneAt(__global float* storage, struct OpenClPlaneLayout layout) {
  const struct ImagePlane plane = {storage + layout.offset_floats, layout.width, layout.height,
                                   layout.pitch};
  return plane;
}

static __global float* PlaneRow(struct ImagePlane plane, int y) {
  return plane.data + (ptrdiff_t)y * plane.pitch;
}

static __global float* ClampedPlaneRow(struct ImagePlane plane, int y) {
  return PlaneRow(plane, clamp(y, 0, plane.height - 1));
}

// Returns the quad that begins at column `x` of a row.
static __global float4* QuadAt(__global float* row, int x) { return (__global float4*)(row + x); }

// Return the column of a work item's quad within its group's tile, and its first row there.
static int TileColumnOfItem(void) { return get_local_id(0) % kClTileQuads * 4; }
static int TileRowOfItem(void) { return get_local_id(0) / kClTileQuads * kClRowsPerItem; }

struct ScaleSpace {
  __global float* storage;
  // The layout of each octave's level 0. The other levels follow it in memory.
  __global const struct OpenClPlaneLayout* octaves;
  struct OpenClPlaneLayout working_image;
  int searched_levels_per_octave;
  int first_octave_upsampling;
  float downscale_x;
  float initial_blur_sigma;
};

// A kernel's argument cannot be a structure that holds a pointer, so a ScaleSpace arrives as three.
#define SCALE_SPACE_PARAMETERS                                               \
  __global float *storage, __global const struct OpenClPlaneLayout *octaves, \
      struct OpenClScaleSpaceNumbers numbers
#define SCALE_SPACE                    \
  {storage,                            \
   octaves,                            \
   numbers.working_image,              \
   numbers.searched_levels_per_octave, \
   numbers.first_octave_upsampling,    \
   numbers.downscale_x,                \
   numbers.initial_blur_sigma}

// The rows of all Gaussian levels of one octave.
struct RowOf {
  struct ImagePlane first_level;
};

static struct RowOf RowsOfOctave(struct ScaleSpace space, int octave) {
  const struct RowOf row_of = {PlaneAt(space.storage, space.octaves[octave])};
  return row_of;
}

static __global float* GaussianRow(struct RowOf row_of, int level, int y) {
  return PlaneRow(row_of.first_level, level * row_of.first_level.height + y);
}

static struct ImagePlane GaussianLevel(struct ScaleSpace space, int octave, int level) {
  const struct RowOf row_of = RowsOfOctave(space, octave);
  struct ImagePlane plane = row_of.first_level;
  plane.data = GaussianRow(row_of, level, 0);
  return plane;
}
