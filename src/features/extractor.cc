#include "features/extractor.h"

#include "base/fail.h"
#include "features/sift/cpu.h"
#include "features/surf/plan.h"

#if TIEPOINT_HAS_CUDA
#include "features/sift/cuda.h"
#endif

namespace tiepoint {

void Extractor::Extract(const ImageView& image, Features& features) {
  if (image.data == nullptr || image.width <= 0 || image.height <= 0) {
    Fail("the image has no pixels ({}x{})", image.width, image.height);
  }
  const std::size_t row_bytes = image.width * BytesPerPixel(image.format);
  if (image.pitch_bytes < row_bytes) {
    Fail("the image's pitch is {} bytes, but a row takes {}", image.pitch_bytes, row_bytes);
  }
  ExtractChecked(image, features);
}

std::unique_ptr<Extractor> MakeExtractor(const FeatureOptions& options, Device device, int threads,
                                         InstructionSet set) {
  options.Validate();
  const bool surf = options.type == FeatureType::kSurf;
  if (!CanExtract(options.type, device.backend)) Fail("OpenCL cannot extract SIFT features");
  if (device.backend == Backend::kOpenCl)
    return surf::MakeOpenClExtractor(options, device.index, threads);
  if (device.backend == Backend::kCpu) {
    return surf ? surf::MakeCpuExtractor(options, threads, set)
                : sift::MakeCpuExtractor(options, {threads, set});
  }
#if TIEPOINT_HAS_CUDA
  return (surf ? surf::MakeCudaExtractor : sift::MakeCudaExtractor)(options, device.index, threads);
#else
  Fail("this build was made without the CUDA Toolkit");
#endif
}

double DetectionPixelSize(const FeatureOptions& options, int width, int height) {
  return WorkingSizeOf(options, width, height).shrink_x;
}

}  // namespace tiepoint
