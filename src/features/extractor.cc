#include "features/extractor.h"

#include <array>
#include <numbers>
#include <utility>

#include "base/fail.h"
#include "base/feature_types.h"
#include "features/detector.h"
#include "features/pixels.h"
#include "features/working_size.h"

namespace tiepoint {

extern const Detector kSiftDetector, kSurfDetector;

namespace {

const Detector& DetectorOf(FeatureType type) {
  if (type == FeatureType::kLearned) Fail("learned features need an extractor of your own");
  // The detectors are listed in the order of FeatureType, whose last type has none.
  constexpr std::array kDetectors{&kSiftDetector, &kSurfDetector};
  static_assert(kDetectors.size() + 1 == kFeatureTypes.size());
  return *kDetectors.at(static_cast<std::size_t>(type));
}

Detector::GpuExtractorFactory GpuExtractorFactoryOf(FeatureType type, Backend backend) {
  return backend == Backend::kCuda ? DetectorOf(type).make_cuda_extractor
                                   : DetectorOf(type).make_opencl_extractor;
}

}  // namespace

void RequireValidImage(const ImageView& image) {
  if (image.data == nullptr || image.width <= 0 || image.height <= 0) {
    Fail("the image has no pixels ({}x{})", image.width, image.height);
  }
  const std::size_t row_bytes = image.width * BytesPerPixel(image.format);
  if (image.pitch_bytes < row_bytes) {
    Fail("the image's pitch is {} bytes, but a row takes {}", image.pitch_bytes, row_bytes);
  }
}

void Extractor::Extract(const ImageView& image, Features& features,
                        const KeypointConstraints& constraints) {
  RequireValidImage(image);
  const ImageView& mask = constraints.mask;
  if (mask.data != nullptr &&
      (mask.format != PixelFormat::kGrey8 || mask.width != image.width ||
       mask.height != image.height || std::cmp_less(mask.pitch_bytes, mask.width))) {
    Fail("the mask must be 8-bit grey and {}x{}, as the image is", image.width, image.height);
  }
  ExtractFromValidatedImage(image, constraints, features);
}

std::unique_ptr<Extractor> MakeExtractor(const FeatureOptions& options, Device device, int threads,
                                         InstructionSet set) {
  options.Validate();
  if (device.backend == Backend::kCpu)
    return DetectorOf(options.features).make_cpu_extractor(options, threads, set);
  if (!CanExtract(options.features, device.backend)) {
    Fail("this build cannot extract {} features through {}", Name(options.features),
         device.backend == Backend::kCuda ? "CUDA" : "OpenCL");
  }
  return GpuExtractorFactoryOf(options.features, device.backend)(options, device.index, threads);
}

bool CanExtract(FeatureType type, Backend backend) {
  return backend == Backend::kCpu || GpuExtractorFactoryOf(type, backend) != nullptr;
}

float UprightAngle(int orientation) {
  constexpr std::array kQuarterTurns{0, 0, 2, 2, 3, 3, 1, 1};
  return kQuarterTurns.at(orientation - 1) * std::numbers::pi_v<float> / 2;
}

std::size_t CpuExtractorMemoryBytes(const FeatureOptions& options) {
  const double pixels = 0.75 * options.max_image_size * options.max_image_size;
  return static_cast<std::size_t>(
      pixels * DetectorOf(options.features).cpu_scratch_bytes_per_pixel(options));
}

double WorkingImageDownscaleFactor(const FeatureOptions& options, int width, int height) {
  return WorkingImageSizeOf(options, width, height).downscale_x;
}

}  // namespace tiepoint
