#pragma once

// The deep search, with which the automatic peak threshold finds more features in an image that has
// few. All back ends compile this file, OpenCL for its host.
//
// Every image is first searched at kStandardPeakThreshold. If PlanDeepSearch() finds it poor, it is
// searched again at kDeepPeakThreshold, and each new extremum is judged:
//
// - It is noise if it does not stand out from the image's own (see image_levels.h), and is dropped.
// - It is strong if it would pass the standard threshold once the image's greys were stretched to
//   an ordinary range, and is kept. So a dark or hazy copy gets the features of its original.
// - Otherwise it is faint. Each extremum that is still missing is replaced by two faint ones, which
//   match less often. They go to the cells of a grid that hold the fewest, so that all cells fill
//   to one level, and within a cell those that stand out most from the noise come first.
//
// Every decision is made from histograms of integers, so none depends on the extrema's order.

#include "features/sift/describe_math.h"
#include "features/sift/image_levels.h"

namespace tiepoint::sift {

// A spot that is one 8-bit grey deep gives about this difference of Gaussians at its own scale.
// Rounding makes such spots out of smooth shading, whatever the noise.
constexpr double kDeepPeakThreshold = kStandardPeakThreshold / 10;

// Returns the number of extrema that spares any image a deep search. Twice as many, with their
// second orientations, still fit in `max_features`.
TIEPOINT_INLINE int PlentyOfExtrema(int max_features) { return 2 * max_features / 5; }

// Returns the number of extrema that is enough for the part of the image that the mask shows.
//
// Matching costs the square of the features, so this is well below what a textured photo gives: one
// extremum to 250 pixels, or to 1,000 without upsampling.
TIEPOINT_INLINE int EnoughExtrema(const ScaleSpace& space, int max_features,
                                  const TileHistograms& tiles) {
  const int pixels_per_extremum = space.first_octave_upsampling > 1 ? 250 : 1000;
  const std::int64_t pixels = std::int64_t{space.working_image.width} * space.working_image.height *
                              tiles.visible_tiles / LevelTileCount(space);
  return Min(PlentyOfExtrema(max_features), static_cast<int>(pixels / pixels_per_extremum));
}

// What a deep search of one image looks for.
struct DeepSearchPlan {
  // The value of EnoughExtrema(), or 0 if the image needs no deep search.
  int enough_extrema;
  // The peak threshold from which an extremum is strong.
  float strong_contrast;
  ImageLevels levels;
};

// Plans the deep search of an image in which the standard threshold found `extremum_count` extrema,
// fewer than PlentyOfExtrema(). It needs one if those are not enough, or if it is dim.
TIEPOINT_INLINE DeepSearchPlan PlanDeepSearch(const ScaleSpace& space, int max_features,
                                              const TileHistograms& tiles, int extremum_count) {
  // Well exposed photos span about the first share of the greys, and dim ones less than the second.
  constexpr float kOrdinaryGreyRange = 0.7f;
  constexpr float kDimGreyRange = 0.5f;
  if (tiles.varying_tiles == 0) return {};
  const int enough = EnoughExtrema(space, max_features, tiles);
  const ImageLevels levels = ImageLevelsOf(tiles);
  if (extremum_count >= enough && levels.grey_range >= kDimGreyRange) return {};
  const float gain = Min(1.0f, levels.grey_range / kOrdinaryGreyRange);
  return {enough, gain * static_cast<float>(kStandardPeakThreshold), levels};
}

// Returns an extremum's sigma in working pixels.
TIEPOINT_INLINE float WorkingSigmaOf(const ScaleSpace& space, const ScaleSpaceExtremum& extremum) {
  return extremum.sigma * SampleSpacingOf(space, extremum.start_sample.octave);
}

// Returns whether an extremum stands out from the noise.
//
// White noise of standard deviation n gives the difference of the Gaussians sigma and k sigma the
// standard deviation
//
//   n / sigma * sqrt((1 + 1 / k^2 - 4 / (1 + k^2)) / (4 pi)).
TIEPOINT_INLINE bool IsAboveNoise(const ScaleSpace& space, const ImageLevels& levels,
                                  const ScaleSpaceExtremum& extremum) {
  // A megapixel of noise has a few dozen extrema beyond this many standard deviations.
  constexpr float kMinSignalToNoise = 4.5f;
  // Features from this sigma up respond to the coarse bins' band.
  constexpr float kCoarseSigmaPx = 2;
  // The corners of terraces have no scale of their own. In JPEGs of smooth shading, nearly all stay
  // below this share of the terraces' measure.
  constexpr float kTerraceResponse = 0.12f;
  if (extremum.contrast < kTerraceResponse * levels.terrace_noise) return false;
  const float k2 = exp2f(2.0f / space.searched_levels_per_octave);
  const float response = sqrtf((1 + 1 / k2 - 4 / (1 + k2)) / (2 * kRadiansPerTurn));
  const float sigma = WorkingSigmaOf(space, extremum);
  const float noise =
      sigma < kCoarseSigmaPx ? levels.fine_noise : Max(levels.fine_noise, levels.coarse_noise);
  return extremum.contrast * sigma >= kMinSignalToNoise * response * noise;
}

enum class DeepExtremumKind : std::uint8_t { kDropped, kStrong, kFaint };

// Judges an extremum of the deep search. One that the standard search has found is dropped too.
TIEPOINT_INLINE DeepExtremumKind JudgeDeepExtremum(const ScaleSpace& space,
                                                   const DeepSearchPlan& plan,
                                                   const ScaleSpaceExtremum& extremum) {
  const auto reaches = [&](float threshold) {
    return ReachesPeakThreshold(space, extremum.contrast, WorkingSigmaOf(space, extremum),
                                threshold);
  };
  if (reaches(static_cast<float>(kStandardPeakThreshold)) ||
      !IsAboveNoise(space, plan.levels, extremum)) {
    return DeepExtremumKind::kDropped;
  }
  return reaches(plan.strong_contrast) ? DeepExtremumKind::kStrong : DeepExtremumKind::kFaint;
}

// ---- Spreading

constexpr int kSpreadCellsPerSide = 8;
constexpr int kSpreadCells = kSpreadCellsPerSide * kSpreadCellsPerSide;

// Returns the cell of the grid in which an extremum lies.
TIEPOINT_INLINE int SpreadCellOf(const ScaleSpace& space, const ScaleSpaceExtremum& extremum) {
  const ImagePlaneLayout& octave = space.octaves[extremum.start_sample.octave];
  return extremum.start_sample.y * kSpreadCellsPerSide / octave.height * kSpreadCellsPerSide +
         extremum.start_sample.x * kSpreadCellsPerSide / octave.width;
}

// Returns the bin of contrast times scale, which is proportional to the ratio of signal to noise.
TIEPOINT_INLINE int SalienceBinOf(const ScaleSpace& space, const ScaleSpaceExtremum& extremum) {
  return LogarithmicBins<-11, 5>::BinOf(extremum.contrast * WorkingSigmaOf(space, extremum));
}

// The extrema that each cell holds. All counts start at zero.
struct SpreadGrid {
  std::array<int, kSpreadCells> strong_counts;
  std::array<int, kSpreadCells> faint_counts;
  // The faint extrema of each cell, by SalienceBinOf().
  std::array<LevelHistogram, kSpreadCells> faint_by_salience;

  // The next two count an extremum. `increment(counter)` must add 1 to an int.
  template <class Increment>
  TIEPOINT_INLINE void CountStrong(const ScaleSpace& space, const ScaleSpaceExtremum& extremum,
                                   const Increment& increment) {
    increment(strong_counts[SpreadCellOf(space, extremum)]);
  }
  template <class Increment>
  TIEPOINT_INLINE void CountFaint(const ScaleSpace& space, const ScaleSpaceExtremum& extremum,
                                  const Increment& increment) {
    const int cell = SpreadCellOf(space, extremum);
    increment(faint_counts[cell]);
    increment(faint_by_salience[cell][SalienceBinOf(space, extremum)]);
  }

  // Returns the highest level to which faint extrema can fill the cells without exceeding twice the
  // number that is missing from `enough_extrema`.
  TIEPOINT_INLINE int FillLevel(int enough_extrema) const {
    int missing = enough_extrema;
    for (const int count : strong_counts) missing -= count;
    // The extrema that a level takes grow with it, so it is found by bisection.
    int level = 0;
    for (int too_high = 2 * enough_extrema + 1; too_high - level > 1;) {
      const int middle = (level + too_high) / 2;
      int taken = 0;
      for (int cell = 0; cell < kSpreadCells; ++cell)
        taken += Clamp(middle - strong_counts[cell], 0, faint_counts[cell]);
      if (taken <= 2 * missing) {
        level = middle;
      } else {
        too_high = middle;
      }
    }
    return level;
  }

  // Returns the lowest SalienceBinOf() that a cell keeps if it is filled up to `level`.
  TIEPOINT_INLINE int LowestKeptBin(int cell, int level) const {
    int bin = kLevelHistogramBins;
    for (int held = strong_counts[cell]; bin > 0; --bin) {
      held += faint_by_salience[cell][bin - 1];
      if (held > level) break;
    }
    return bin;
  }
};

}  // namespace tiepoint::sift
