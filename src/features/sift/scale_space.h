#pragma once

// The Gaussian pyramid of Lowe (2004), "Distinctive image features from scale-invariant keypoints".
//
// The input is shrunk, if need be, to the working image. Sample i of an octave lies on working
// pixel i * step: upsampling keeps the working pixels and interpolates between them, and each later
// octave keeps the even samples, so no octave is shifted. Level l has a blur of
// initial_blur * 2^(l / levels) of its octave's pixels. Differences of Gaussians are never stored.

#include <array>
#include <cstddef>
#include <vector>

#include "base/inline.h"
#include "tiepoint/options.h"

namespace tiepoint::sift {

constexpr int kMaxOctaves = 12;
constexpr int kMaxBlurRadius = 26;
constexpr int kRowAlignment = 32;  // In floats. Rows may be read and written up to their pitch.

struct Plane {
  float* data = nullptr;
  int width = 0;
  int height = 0;
  int pitch = 0;

  TIEPOINT_INLINE float* Row(int y) const { return data + static_cast<std::ptrdiff_t>(y) * pitch; }
  TIEPOINT_INLINE float* ClampedRow(int y) const { return Row(Clamp(y, 0, height - 1)); }
};

struct PlaneLayout {
  std::size_t offset = 0;  // In floats from the start of the storage.
  int width = 0;
  int height = 0;
  int pitch = 0;

  TIEPOINT_INLINE std::size_t size() const { return static_cast<std::size_t>(pitch) * height; }
};

// A plain value that kernels take as an argument.
struct ScaleSpace {
  float* storage = nullptr;  // Of `storage_size` floats, set by the back end.
  std::size_t storage_size = 0;
  PlaneLayout working;
  std::array<PlaneLayout, kMaxOctaves> octaves{};  // Of level 0; the others follow it.
  int octave_count = 0;                            // 0 if the image is too small for any.
  int levels = 0;                                  // An octave stores three more.
  int upsampling = 1;
  float shrink_x = 1;  // Full-size pixels per working pixel.
  float shrink_y = 1;
  float initial_blur = 0;

  TIEPOINT_INLINE Plane Working() const {
    return {storage + working.offset, working.width, working.height, working.pitch};
  }
  TIEPOINT_INLINE Plane Level(int octave, int level) const {
    const PlaneLayout& layout = octaves[octave];
    return {storage + layout.offset + level * layout.size(), layout.width, layout.height,
            layout.pitch};
  }
  TIEPOINT_INLINE float Step(int octave) const {
    return static_cast<float>(1 << octave) / upsampling;
  }
};

ScaleSpace PlanScaleSpace(const FeatureOptions& options, int width, int height);

// One half of a symmetric filter, from its centre outwards; zero beyond the radius.
struct Taps {
  int radius = 0;
  std::array<float, kMaxBlurRadius + 1> weights{};
};

// Element 0 makes the first level from the working image; element l makes level l from level l - 1.
std::vector<Taps> LevelTaps(const FeatureOptions& options);

}  // namespace tiepoint::sift
