#pragma once

// Builds the Gaussian pyramid on the CPU in pieces that fit the cache.
//
// A whole octave is far larger than any cache. So a thread works down one narrow strip of it,
// through every level at once, and keeps only the last rows of each level in a ring. Each level
// runs ahead of the next by the radius of the blur between them, and is wider by as much.

#include <array>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "features/sift/detect_math.h"

namespace tiepoint::sift {

// The number of floats in a cache line.
constexpr int kCacheLineFloats = 16;
// The width of a strip in samples, without its halo.
constexpr int kPyramidStripColumns = 768;
// The number of rows that are blurred together, while their source rows are in the first-level
// cache.
constexpr int kRowsBlurredTogether = 8;

// The rectangle of an octave's samples that one strip searches and stores. `right` and `bottom` are
// exclusive.
struct OctaveRegion {
  int left;
  int right;
  int top;
  int bottom;
};

// A ring buffer that holds the latest rows of one level of a strip.
struct RowRingBuffer {
  // Returns row `y`, to be indexed by the octave's own x, from `left` up to `right`.
  TIEPOINT_INLINE float* Row(int y) const {
    return data + static_cast<std::ptrdiff_t>(static_cast<unsigned>(y) % capacity_rows) * pitch -
           left;
  }

  float* data;
  unsigned capacity_rows;
  int pitch;
  int left;
  int right;
  // The number of rows by which this level runs ahead of the search for extrema.
  int rows_ahead_of_search;
  // The first row that has not been computed yet.
  int next_row_to_compute;
};

// Computes all Gaussian levels of one region of an octave, from the top down.
class PyramidStrip {
 public:
  // Starts a new region, reusing the memory of the last.
  void BeginRegion(const ScaleSpace& space, std::span<const SymmetricBlurKernel> taps, int octave,
                   OctaveRegion region);

  // Computes the rows needed to search and refine those above row `end`, which may grow by at most
  // kRowsBlurredTogether a call. It copies the searched levels, and the next octave's level 0, into
  // the pyramid's storage.
  void ComputeRowsUpTo(int end, InstructionSet set);

  // Returns a row of a Gaussian level, which must be near those that ComputeRowsUpTo() last
  // reached.
  TIEPOINT_INLINE const float* Row(int level, int y) const {
    return level_rings_[level + 1].Row(y);
  }

 private:
  // Computes a ring's missing rows above row `end`.
  void ComputeRingRowsUpTo(int ring, int end);
  // Copies or upsamples row `y` of the octave's source image into ring 0.
  void LoadSourceRow(int y) const;
  // Computes the rows of a ring from `top` up to `bottom` by blurring the ring before it.
  // `radius` is that of the ring's filter, as an int or as a compile-time constant.
  template <class Radius>
  void BlurRows(int ring, int top, int bottom, Radius radius);
  // Copies a finished row into the pyramid's storage, if a later step reads it from there.
  void StoreRowInPyramid(int level, int y) const;
  // Returns the filter that makes a level. After the first octave, level 0 needs no blur.
  const SymmetricBlurKernel& BlurKernelOfLevel(int level) const;

  const ScaleSpace* scale_space_ = nullptr;
  std::span<const SymmetricBlurKernel> level_blur_kernels_;
  int octave_ = 0;
  ImagePlaneLayout octave_layout_;
  OctaveRegion region_{};
  // Ring 0 holds the octave's source image, and ring l + 1 holds level l.
  std::vector<RowRingBuffer> level_rings_;
  // The rows between the vertical and the horizontal pass of a blur.
  RowRingBuffer vertically_blurred_rows_{};
  std::vector<float> ring_storage_;
};

}  // namespace tiepoint::sift
