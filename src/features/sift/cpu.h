#pragma once

// SIFT's steps on the CPU. Threads share out the work of each, and do not change its result.

#include <memory>
#include <span>
#include <vector>

#include "base/cpu.h"
#include "features/extractor.h"
#include "features/sift/describe_math.h"

namespace tiepoint::sift {

struct Cpu {
  int threads;
  InstructionSet set;
};

// What one thread works in.
struct CpuScratch {
  std::vector<float> rows;
  std::vector<std::uint8_t> flags;
  std::vector<Extremum> extrema;
};

void BuildPyramid(Cpu cpu, const ImageView& image, const ScaleSpace& space,
                  std::span<const Taps> taps, std::span<CpuScratch> scratch);

// Leaves them in the threads' scratch, in no particular order.
void FindExtrema(Cpu cpu, const ScaleSpace& space, const Thresholds& thresholds,
                 std::span<CpuScratch> scratch);

Orientations Orient(const ScaleSpace& space, const Extremum& at, InstructionSet set);

void Describe(const ScaleSpace& space, const Extremum& at, float angle, Normalization normalization,
              InstructionSet set, Descriptor& descriptor);

std::unique_ptr<Extractor> MakeCpuExtractor(const SiftOptions& options, Cpu cpu);

}  // namespace tiepoint::sift
