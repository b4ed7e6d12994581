#pragma once

// Measures an image's noise and its range of greys, which say how faint a feature of it may be. All
// back ends compile this file, OpenCL for its host.
//
// The working image is cut into tiles. In each, pixels are averaged in square bins, and the bins
// are filtered with [1 -2 1] across and down, which cancels shading and straight upright edges
// (J. Immerkær, "Fast noise variance estimation", CVIU 1996). The result is scaled to the standard
// deviation of the white noise that would give it. Texture adds to that, but noise is everywhere,
// so the noise is read from the smoothest tiles.
//
// Immerkær filters single pixels. JPEG and denoising erase just that band, and leave the coarser
// noise that SIFT responds to. So the bins here are 4 pixels wide, which is the band of SIFT's
// finest features, and 8, which is that of JPEG's blocks.
//
// Where there is little noise, JPEG and rounding turn smooth shading into flat terraces. Their
// steps are too sparse to show in the smoothest tiles, so terraced tiles are measured apart.

#include <array>
#include <cmath>
#include <cstring>

#include "features/framing.h"
#include "features/sift/scale_space.h"

namespace tiepoint::sift {

constexpr int kLevelTileSidePx = 32;
constexpr int kLevelHistogramBins = 256;
using LevelHistogram = std::array<int, kLevelHistogramBins>;

// A logarithmic scale of kLevelHistogramBins bins, which starts at 2^kLowestExponent and has
// 2^kBitsPerDoubling bins to each doubling. A float's bits grow with its logarithm, so a
// subtraction and a shift suffice.
template <int kLowestExponent, int kBitsPerDoubling>
struct LogarithmicBins {
  TIEPOINT_INLINE static int BinOf(float value) {
    int bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return Clamp((bits - kLowestBits) >> kShift, 0, kLevelHistogramBins - 1);
  }

  TIEPOINT_INLINE static float StartOf(int bin) {
    const int bits = kLowestBits + (bin << kShift);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
  }

  static constexpr int kLowestBits = (127 + kLowestExponent) << 23;
  static constexpr int kShift = 23 - kBitsPerDoubling;
};

using NoiseBins = LogarithmicBins<-16, 4>;

// The histograms of what was measured in the tiles that the mask shows. Each starts at zero.
struct TileHistograms {
  int visible_tiles;
  // The tiles that have more than one grey. Only these are in the histograms of noise, because a
  // clipped or painted area says nothing about the noise of the rest.
  int varying_tiles;
  // The varying tiles that span only a few greys, and of whose bins most are flat.
  int terraced_tiles;
  LevelHistogram darkest_grey;
  LevelHistogram brightest_grey;
  LevelHistogram fine_noise;
  LevelHistogram coarse_noise;
  LevelHistogram terrace_noise;
};

// Returns the number of whole tiles in the working image.
TIEPOINT_INLINE int LevelTileCount(const ScaleSpace& space) {
  return (space.working_image.width / kLevelTileSidePx) *
         (space.working_image.height / kLevelTileSidePx);
}

// Returns the standard deviation of the white noise that would make a tile's kSide x kSide bins as
// rough as they are. `sums` holds the sum of each bin's pixels.
template <int kSide>
TIEPOINT_INLINE float EquivalentWhiteNoise(const std::array<float, kSide * kSide>& sums) {
  const auto across = [&](int i) { return sums[i - 1] - 2 * sums[i] + sums[i + 1]; };
  float squares = 0;
  for (int y = 1; y < kSide - 1; ++y) {
    for (int i = y * kSide + 1; i < (y + 1) * kSide - 1; ++i) {
      const float response = across(i - kSide) - 2 * across(i) + across(i + kSide);
      squares += response * response;
    }
  }
  // The filter has the norm 6, and a bin's sum has its side times the noise of a pixel.
  constexpr int kBinSidePx = kLevelTileSidePx / kSide;
  return sqrtf(squares) / (6 * (kSide - 2) * kBinSidePx);
}

// Measures one tile, if the mask shows its centre. `increment(counter)` must add 1 to an int.
template <class Increment>
TIEPOINT_INLINE void MeasureTile(const ScaleSpace& space, const KeypointConstraints& constraints,
                                 int tile, TileHistograms& histograms, const Increment& increment) {
  const ImagePlane image = space.WorkingImage();
  const int left = tile % (image.width / kLevelTileSidePx) * kLevelTileSidePx;
  const int top = tile / (image.width / kLevelTileSidePx) * kLevelTileSidePx;
  if (!constraints.MaskAllows({(left + 0.5f * kLevelTileSidePx) * space.downscale_x,
                               (top + 0.5f * kLevelTileSidePx) * space.downscale_y})) {
    return;
  }
  constexpr int kFineSide = kLevelTileSidePx / 4;
  constexpr int kCoarseSide = kLevelTileSidePx / 8;
  std::array<float, kFineSide * kFineSide> fine{};
  std::array<float, kCoarseSide * kCoarseSide> coarse{};
  const auto byte_of = [](float grey) { return Min(static_cast<int>(rintf(255 * grey)), 255); };
  int darkest = 255;
  int brightest = 0;
  int flat_bins = 0;
  for (int y = 0; y < kFineSide; ++y) {
    for (int x = 0; x < kFineSide; ++x) {
      float sum = 0;
      float low = 1;
      float high = 0;
      for (int i = 0; i < 16; ++i) {
        const float grey = image.Row(top + 4 * y + i / 4)[left + 4 * x + i % 4];
        sum += grey;
        low = Min(low, grey);
        high = Max(high, grey);
      }
      fine[y * kFineSide + x] = sum;
      coarse[y / 2 * kCoarseSide + x / 2] += sum;
      darkest = Min(darkest, byte_of(low));
      brightest = Max(brightest, byte_of(high));
      flat_bins += byte_of(low) == byte_of(high) ? 1 : 0;
    }
  }
  increment(histograms.visible_tiles);
  increment(histograms.darkest_grey[darkest]);
  increment(histograms.brightest_grey[brightest]);
  if (darkest == brightest) return;
  const int coarse_bin = NoiseBins::BinOf(EquivalentWhiteNoise<kCoarseSide>(coarse));
  increment(histograms.varying_tiles);
  increment(histograms.fine_noise[NoiseBins::BinOf(EquivalentWhiteNoise<kFineSide>(fine))]);
  increment(histograms.coarse_noise[coarse_bin]);
  constexpr int kMaxTerracedGreys = 10;
  if (brightest - darkest > kMaxTerracedGreys || 2 * flat_bins <= kFineSide * kFineSide) return;
  increment(histograms.terraced_tiles);
  increment(histograms.terrace_noise[coarse_bin]);
}

// Returns the bin of the entry that has `rank` entries below it.
TIEPOINT_INLINE int BinOfRank(const LevelHistogram& histogram, int rank) {
  int bin = 0;
  for (int seen = histogram[0]; seen <= rank && bin + 1 < kLevelHistogramBins;)
    seen += histogram[++bin];
  return bin;
}

// An image's noise and range of greys, for pixel values from 0 to 1.
struct ImageLevels {
  // The standard deviations of the white noise that equals the image's in bins of 4 and 8 pixels.
  float fine_noise;
  float coarse_noise;
  // The median of that measure, in bins of 8 pixels, over the terraced tiles. It is 0 unless they
  // are a tenth of all.
  float terrace_noise;
  // The distance from the darkest grey to the brightest, without the 2% most extreme tiles at each
  // end, such as lamps.
  float grey_range;
};

TIEPOINT_INLINE ImageLevels ImageLevelsOf(const TileHistograms& tiles) {
  // Of tiles with nothing but white noise, a tenth measure less than these shares of it.
  constexpr float kFineFirstDecile = 0.75f;
  constexpr float kCoarseFirstDecile = 0.42f;
  const auto first_decile = [&](const LevelHistogram& noise) {
    return NoiseBins::StartOf(BinOfRank(noise, tiles.varying_tiles / 10));
  };
  const float terrace_noise =
      10 * tiles.terraced_tiles >= tiles.varying_tiles
          ? NoiseBins::StartOf(BinOfRank(tiles.terrace_noise, tiles.terraced_tiles / 2))
          : 0;
  const int extreme_tiles = tiles.visible_tiles / 50;
  const int range = BinOfRank(tiles.brightest_grey, tiles.visible_tiles - 1 - extreme_tiles) -
                    BinOfRank(tiles.darkest_grey, extreme_tiles);
  return {first_decile(tiles.fine_noise) / kFineFirstDecile,
          first_decile(tiles.coarse_noise) / kCoarseFirstDecile, terrace_noise, range / 255.0f};
}

}  // namespace tiepoint::sift
