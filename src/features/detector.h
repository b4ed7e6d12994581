#pragma once

// To add a type of feature: give it a folder that defines one of these, and list it in
// extractor.cc.

#include "features/extractor.h"

namespace tiepoint {

struct Detector {
  using MakeOnGpu = std::unique_ptr<Extractor> (*)(const FeatureOptions&, int device, int threads);

  std::unique_ptr<Extractor> (*on_cpu)(const FeatureOptions&, int threads, InstructionSet);
  double (*cpu_bytes_per_pixel)(const FeatureOptions&);
  MakeOnGpu on_cuda = nullptr;  // Either is null if the type, or this build, has no such back end.
  MakeOnGpu on_opencl = nullptr;
};

}  // namespace tiepoint
