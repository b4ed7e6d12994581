#include "features/sift/cuda.h"

namespace tiepoint::sift {
namespace {

// Supplies CudaExtractor with SIFT's device memory and kernels.
class CudaSiftExtractor final : public CudaExtractor<ScaleSpaceExtremum, SiftDescriptor> {
 public:
  CudaSiftExtractor(const FeatureOptions& options, int device, int threads)
      : CudaExtractor(options, device, threads),
        level_blur_kernels_(LevelBlurKernels(options)),
        top_levels_stream_(device) {}

 private:
  std::size_t InitialCandidateCapacity(const ImageView& image) const override {
    const ScaleSpace space = LayOutScaleSpace(options(), image.width, image.height);
    return space.octave_count > 0 ? InitialExtremumCapacity(space) : 0;
  }

  KernelLauncher PrepareKernels(
      const ImageView& image,
      const DeviceFeatureLists<ScaleSpaceExtremum, SiftDescriptor>& ranked) override {
    ScaleSpace space = LayOutScaleSpace(options(), image.width, image.height);
    space.storage = pyramid_.Reserve(space.storage_floats);
    const LevelExtremumMarks marks{
        marks_.Reserve(space.storage_floats / LevelExtremumMarks::kSamplesPerByte),
        DetectionThresholds(options(), kStandardPeakThreshold).min_sample_contrast,
        DetectionThresholds(options(), kDeepPeakThreshold).min_sample_contrast};
    const SiftDeviceLists lists{ranked,
                                candidates_.Reserve(ranked.extremum_capacity),
                                orientations_.Reserve(ranked.max_features),
                                oriented_extrema_.Reserve(ranked.max_features),
                                deep_search_.Reserve(1),
                                marks};
    return [=, this](const gpu::CudaStream& stream) {
      LaunchPyramid(image, space, level_blur_kernels_, marks, stream, top_levels_stream_);
      LaunchExtremumDetection(space, options(), lists, stream);
      LaunchOrientationAndDescription(space, options(), lists, stream.get());
    };
  }

  std::vector<SymmetricBlurKernel> level_blur_kernels_;
  gpu::CudaStream top_levels_stream_;
  gpu::DeviceBuffer<float> pyramid_;
  gpu::DeviceBuffer<std::uint8_t> marks_;
  gpu::DeviceBuffer<ExtremumCandidate> candidates_;
  gpu::DeviceBuffer<DominantOrientations> orientations_;
  gpu::DeviceBuffer<OrientedExtremum> oriented_extrema_;
  gpu::DeviceBuffer<DeepSearchState> deep_search_;
};

}  // namespace

std::unique_ptr<Extractor> MakeCudaExtractor(const FeatureOptions& options, int device,
                                             int threads) {
  return std::make_unique<CudaSiftExtractor>(options, device, threads);
}

}  // namespace tiepoint::sift
