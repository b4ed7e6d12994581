#pragma once

// SIFT's steps on the CPU. Threads share out the work of each, and do not change its result.

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "features/extractor.h"
#include "features/sift/cpu_strip.h"
#include "features/sift/describe_math.h"

namespace tiepoint::sift {

struct Cpu {
  int threads;
  InstructionSet set;
};

// What one thread works in.
struct CpuScratch {
  Strip strip;
  std::vector<Extremum> extrema;
};

// Leaves them in the threads' scratch, in no particular order. Of the pyramid, it fills only the
// levels in which extrema are sought.
void FindExtrema(Cpu cpu, const ImageView& image, const ScaleSpace& space,
                 std::span<const Taps> taps, const Thresholds& thresholds,
                 std::span<CpuScratch> scratch);

// Starts to fetch the pixels around an extremum that is about to be oriented or described.
void Prefetch(const ScaleSpace& space, const Extremum& at, float radius_in_sigmas);

Orientations Orient(const ScaleSpace& space, const Extremum& at, InstructionSet set);

void Describe(const ScaleSpace& space, const Extremum& at, float angle, Normalization normalization,
              InstructionSet set, SiftDescriptor& descriptor);

std::unique_ptr<Extractor> MakeCpuExtractor(const FeatureOptions& options, int threads,
                                            InstructionSet set);

}  // namespace tiepoint::sift
