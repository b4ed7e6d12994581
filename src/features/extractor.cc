#include "features/extractor.h"

#include <cmath>
#include <utility>

#include "base/fail.h"
#include "features/sift/cpu.h"
#include "features/surf/plan.h"

#if TIEPOINT_HAS_CUDA
#include "features/sift/cuda.h"
#endif

namespace tiepoint {

void Extractor::Extract(const ImageView& image, Features& features, const Framing& framing) {
  if (image.data == nullptr || image.width <= 0 || image.height <= 0) {
    Fail("the image has no pixels ({}x{})", image.width, image.height);
  }
  const std::size_t row_bytes = image.width * BytesPerPixel(image.format);
  if (image.pitch_bytes < row_bytes) {
    Fail("the image's pitch is {} bytes, but a row takes {}", image.pitch_bytes, row_bytes);
  }
  const ImageView& mask = framing.mask;
  if (mask.data != nullptr &&
      (mask.format != PixelFormat::kGrey8 || mask.width != image.width ||
       mask.height != image.height || std::cmp_less(mask.pitch_bytes, mask.width))) {
    Fail("the mask must be 8-bit grey and {}x{}, as the image is", image.width, image.height);
  }
  ExtractChecked(image, framing, features);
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

std::size_t ExtractorBytes(const FeatureOptions& options) {
  const double pixels = 0.75 * options.max_image_size * options.max_image_size;
  const double pyramid = std::pow(4, -options.first_octave) * (options.levels + 1) * 4 / 3;
  return static_cast<std::size_t>(pixels * sizeof(float) *
                                  (options.type == FeatureType::kSift ? 1 + pyramid : 1));
}

double DetectionPixelSize(const FeatureOptions& options, int width, int height) {
  return WorkingSizeOf(options, width, height).shrink_x;
}

}  // namespace tiepoint
