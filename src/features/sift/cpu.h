#pragma once

// The steps of SIFT on the CPU. Threads share out the work of each step, and their number does not
// change its result.

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "features/extractor.h"
#include "features/sift/cpu_strip.h"
#include "features/sift/deep_search.h"
#include "features/sift/describe_math.h"

namespace tiepoint::sift {

// The number of threads and the instruction set that a step runs with.
struct CpuExecutionOptions {
  int threads;
  InstructionSet instruction_set;
};

// The memory that one thread uses during detection, and the extrema that it has found.
struct ThreadDetectionScratch {
  PyramidStrip strip;
  std::vector<ScaleSpaceExtremum> extrema;
};

// Stores the working image, which is the image in greys and shrunk if need be.
void ConvertToGrey(CpuExecutionOptions cpu, const ImageView& image, const ScaleSpace& space);

// Builds the pyramid and finds its extrema, which it leaves in the threads' `scratch` in no
// particular order. It stores only the levels that orientation and description read.
void FindExtrema(CpuExecutionOptions cpu, const ImageView& image, const ScaleSpace& space,
                 std::span<const SymmetricBlurKernel> taps, const DetectionThresholds& thresholds,
                 std::span<ThreadDetectionScratch> scratch);

// Measures the tiles of the working image, which FindExtrema() has stored.
TileHistograms MeasureTiles(const ScaleSpace& space, const KeypointConstraints& constraints);

// Appends those of `deep_extrema` that the plan keeps to `extrema`, the standard search's.
void AppendDeepExtrema(const ScaleSpace& space, const DeepSearchPlan& plan,
                       std::span<const ScaleSpaceExtremum> deep_extrema,
                       std::vector<ScaleSpaceExtremum>& extrema);

// Starts to load the pixels around an extremum into the cache, ahead of FindDominantOrientations()
// or Describe().
void PrefetchPixelsAround(const ScaleSpace& space, const ScaleSpaceExtremum& extremum,
                          float radius_in_sigmas);

// Returns the dominant gradient directions around an extremum.
DominantOrientations FindDominantOrientations(const ScaleSpace& space,
                                              const ScaleSpaceExtremum& extremum,
                                              InstructionSet set);

// Computes the descriptor of an extremum at the given angle, in radians.
void Describe(const ScaleSpace& space, const ScaleSpaceExtremum& extremum, float angle,
              Normalization normalization, InstructionSet set, SiftDescriptor& descriptor);

std::unique_ptr<Extractor> MakeCpuExtractor(const FeatureOptions& options, int threads,
                                            InstructionSet set);

}  // namespace tiepoint::sift
