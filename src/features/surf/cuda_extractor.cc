#include "features/surf/back_ends.h"
#include "features/surf/cuda.h"
#include "features/surf/gpu_grids.h"
#include "features/surf/gpu_shape.h"

namespace tiepoint::surf {
namespace {

class SurfOnCuda final : public CudaExtractor<Peak, SurfDescriptor> {
 public:
  using CudaExtractor::CudaExtractor;

 private:
  std::size_t ExpectedCandidates(const ImageView& image) const override {
    const Plan plan(options(), image.width, image.height);
    return plan.octave_count > 0 ? plan.ExpectedPeaks() : 0;
  }

  Launcher Prepare(const ImageView& image,
                   const RankedLists<Peak, SurfDescriptor>& ranked) override {
    Plan plan(options(), image.width, image.height);
    plan.integral.sums = sums_.Reserve(plan.IntegralSize());
    const Lists lists{
        ranked,
        greys_.Reserve(plan.Pixels()),
        band_sums_.Reserve(BandSumCount(plan)),
        {responses_[0].Reserve(plan.Responses(0)), responses_[1].Reserve(plan.Responses(1))}};
    return [=, this](const gpu::Stream& stream) {
      LaunchSurf(image, plan, options(), lists, stream.get());
    };
  }

  gpu::DeviceBuffer<std::uint16_t> greys_;
  gpu::DeviceBuffer<std::uint32_t> sums_;
  gpu::DeviceBuffer<std::uint32_t> band_sums_;
  std::array<gpu::DeviceBuffer<float>, 2> responses_;
};

}  // namespace

std::unique_ptr<Extractor> MakeCudaExtractor(const FeatureOptions& options, int device,
                                             int threads) {
  return std::make_unique<SurfOnCuda>(options, device, threads);
}

}  // namespace tiepoint::surf
