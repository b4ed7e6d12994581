#pragma once

// The Gaussian pyramid of SIFT. The source of the method, here and in the rest of this folder, is
// D. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV 2004 (section 3).
//
// The input is shrunk, if need be, to the working image. The first octave is that image upsampled
// bilinearly by 2^-first_octave, and each later octave keeps the even samples of level `levels` of
// the one before. So sample i of an octave lies on working pixel i * SampleSpacingOf(octave), and
// no octave is shifted. An octave has levels + 3 Gaussian levels, and in its own pixels level l has
// the blur
//
//   sigma(l) = initial_blur_sigma * 2^(l / levels).
//
// Level l is made from level l - 1 with a Gaussian of variance sigma(l)^2 - sigma(l - 1)^2, cut off
// at three standard deviations, with the edge pixels repeated. Differences of Gaussians are
// computed where they are needed, and never stored.

#include <array>
#include <cstddef>
#include <vector>

#include "base/inline.h"
#include "tiepoint/options.h"

namespace tiepoint::sift {

constexpr int kMaxOctaves = 12;
// The radius, in pixels, of the widest Gaussian filter that valid options can ask for.
constexpr int kMaxBlurRadiusPx = 26;
// Every row's pitch is a multiple of this many floats. Rows may be read and written up to their
// pitch.
constexpr int kRowAlignmentFloats = 32;

// A view of one image of floats, such as a level of the pyramid.
struct ImagePlane {
  float* data = nullptr;
  int width = 0;
  int height = 0;
  // The distance from one row to the next, in floats.
  int pitch = 0;

  TIEPOINT_INLINE float* Row(int y) const { return data + static_cast<std::ptrdiff_t>(y) * pitch; }
  TIEPOINT_INLINE float* ClampedRow(int y) const { return Row(Clamp(y, 0, height - 1)); }
};

// The size of a plane, and where it lies in the pyramid's storage.
struct ImagePlaneLayout {
  // The distance from the start of the storage, in floats.
  std::size_t offset_floats = 0;
  int width = 0;
  int height = 0;
  int pitch = 0;

  TIEPOINT_INLINE std::size_t size() const { return static_cast<std::size_t>(pitch) * height; }
};

// The layout of one image's pyramid. It owns no memory, so kernels can take it by value.
struct ScaleSpace {
  // The memory of all planes, `storage_floats` floats, which the back end supplies.
  float* storage = nullptr;
  std::size_t storage_floats = 0;
  ImagePlaneLayout working_image;
  // The layout of each octave's level 0. The other levels follow it in memory.
  std::array<ImagePlaneLayout, kMaxOctaves> octaves{};
  // The number of octaves, which is 0 if the image is too small for any.
  int octave_count = 0;
  // The number of levels searched in each octave. An octave has three more Gaussian levels than
  // that.
  int searched_levels_per_octave = 0;
  // The factor from the working image to the first octave: 1, 2, 4 or 8.
  int first_octave_upsampling = 1;
  // The number of full-size pixels to one working pixel, across and down.
  float downscale_x = 1;
  float downscale_y = 1;
  float initial_blur_sigma = 0;

  TIEPOINT_INLINE ImagePlane WorkingImage() const {
    return {storage + working_image.offset_floats, working_image.width, working_image.height,
            working_image.pitch};
  }
  TIEPOINT_INLINE ImagePlane Level(int octave, int level) const {
    const ImagePlaneLayout& layout = octaves[octave];
    return {storage + layout.offset_floats + level * layout.size(), layout.width, layout.height,
            layout.pitch};
  }
};

// Lays out the pyramid of an image of the given full size. Throws if its first octave would be too
// large.
ScaleSpace LayOutScaleSpace(const FeatureOptions& options, int width, int height);

// The weights of a symmetric filter, from its centre outwards. They are zero beyond the radius.
struct SymmetricBlurKernel {
  int radius = 0;
  std::array<float, kMaxBlurRadiusPx + 1> weights{};
};

// Returns the filter that makes each level. Element 0 makes the first octave's level 0 from the
// upsampled working image, and element l makes level l from level l - 1.
std::vector<SymmetricBlurKernel> LevelBlurKernels(const FeatureOptions& options);

}  // namespace tiepoint::sift
