#pragma once

// A whole octave is far larger than any cache. So the CPU works down one narrow strip of it at a
// time, through every level at once, and keeps only each level's last rows.

#include <array>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "features/sift/detect_math.h"

namespace tiepoint::sift {

constexpr int kLineFloats = 16;  // Of a cache line.
constexpr int kStripColumns = 768;
constexpr int kBandRows = 8;  // Made together, while their source rows are in the nearest cache.

// The samples that one strip answers for; the ends are excluded.
struct Region {
  int left;
  int right;
  int top;
  int bottom;
};

// The last rows of one level.
struct RowRing {
  // To be indexed by the octave's x, from `left` to `right`.
  TIEPOINT_INLINE float* Row(int y) const {
    return data + static_cast<std::ptrdiff_t>(static_cast<unsigned>(y) % rows) * pitch - left;
  }

  float* data;
  unsigned rows;
  int pitch;
  int left;
  int right;
  int lead;  // How far ahead of the search it runs.
  int made;  // The first row that it does not have yet.
};

class Strip {
 public:
  // Call before each region. Reuses its memory.
  void Begin(const ScaleSpace& space, std::span<const Taps> taps, int octave, Region region);

  // Makes what it takes to search and refine the rows up to `end`, at most kBandRows more. Stores
  // the levels that features are described in, and the next octave's first.
  void Advance(int end, InstructionSet set);

  TIEPOINT_INLINE const float* Row(int level, int y) const { return rings_[level + 1].Row(y); }

 private:
  void Make(int ring, int end);
  void Load(int y) const;
  void Blur(int ring, int top, int bottom);
  void Store(int level, int y) const;
  const Taps& TapsOf(int level) const;

  const ScaleSpace* space_ = nullptr;
  std::span<const Taps> taps_;
  int octave_ = 0;
  PlaneLayout layout_;
  Region region_{};
  std::vector<RowRing> rings_;  // The unblurred source, then each level.
  RowRing band_{};              // Between the two passes of a blur.
  std::vector<float> storage_;
};

}  // namespace tiepoint::sift
