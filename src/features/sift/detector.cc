#include "features/detector.h"

#include <cmath>

#include "features/sift/cpu.h"
#include "features/sift/opencl.h"

#if TIEPOINT_HAS_CUDA
#include "features/sift/cuda.h"
#endif

namespace tiepoint {
namespace {

// Returns the bytes that the CPU back end touches for each pixel of the working image. It stores
// that image and `levels` + 1 planes an octave, and all octaves together are 4/3 of the first.
double PyramidBytesPerPixel(const FeatureOptions& options) {
  const double pyramid = std::pow(4, -options.first_octave) * (options.levels + 1) * 4 / 3;
  return sizeof(float) * (1 + pyramid);
}

}  // namespace

extern const Detector kSiftDetector{
    .make_cpu_extractor = sift::MakeCpuExtractor,
    .cpu_scratch_bytes_per_pixel = PyramidBytesPerPixel,
#if TIEPOINT_HAS_CUDA
    .make_cuda_extractor = sift::MakeCudaExtractor,
#endif
    .make_opencl_extractor = sift::MakeOpenClExtractor,
};

}  // namespace tiepoint
