#include "features/detector.h"

#include "features/surf/back_ends.h"

namespace tiepoint {

extern const Detector kSurfDetector{
    .on_cpu = surf::MakeCpuExtractor,
    .cpu_bytes_per_pixel = [](const FeatureOptions&) -> double { return sizeof(std::uint32_t); },
#if TIEPOINT_HAS_CUDA
    .on_cuda = surf::MakeCudaExtractor,
#endif
    .on_opencl = surf::MakeOpenClExtractor,
};

}  // namespace tiepoint
