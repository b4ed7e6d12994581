// The host makes the greys and ranks the peaks, and the device does the rest.

#include <vector>

#include "base/large_buffer.h"
#include "features/ranking.h"
#include "features/surf/back_ends.h"
#include "features/surf/gpu_grids.h"
#include "features/surf/gpu_shape.h"
#include "features/surf/plan.h"
#include "gpu/opencl.h"

namespace tiepoint {
extern const char* const kOpenClSurfSource;
}

namespace tiepoint::surf {
namespace {

class OpenClExtractor final : public Extractor {
 public:
  OpenClExtractor(const FeatureOptions& options, const opencl::Program& program, int threads)
      : options_(options),
        threads_(threads),
        queue_(program),
        sum_rows_(program, "SumRows"),
        sum_bands_(program, "SumBands"),
        sum_columns_(program, "SumColumns"),
        respond_(program, "Respond"),
        find_peaks_(program, "FindPeaks"),
        describe_(program, "Describe") {
    host_angles_.reserve(options.max_features);
    queue_.Reserve(angles_, options.max_features);
    queue_.Reserve(descriptors_, options.max_features);
  }

 private:
  void ExtractChecked(const ImageView& image, const Framing& framing, Features& features) override {
    const Plan plan(options_, image.width, image.height);
    host_peaks_.clear();
    if (plan.octave_count > 0) {
      Integrate(image, plan);
      host_peaks_.reserve(plan.ExpectedPeaks());
      const int capacity = static_cast<int>(host_peaks_.capacity());
      const int found = FindPeaks(plan, capacity);
      host_peaks_.resize(found > capacity ? FindPeaks(plan, found) : found);
      queue_.Download<Peak>(peaks_, host_peaks_);
      SelectPeaks(plan, framing, options_.max_features, host_peaks_);
    }
    Describe(plan, framing.upright_angle, features);
  }

  template <class... Arguments>
  void Launch(const opencl::Kernel& kernel, std::array<int, 2> groups, const Plan& plan,
              const Arguments&... arguments) const {
    queue_.Launch(kernel, groups, kGroupThreads, sums_, plan.integral.width, plan.integral.height,
                  plan.integral.pitch, arguments...);
  }

  void Integrate(const ImageView& image, const Plan& plan) {
    const WorkingSize& working = plan.working;
    std::uint16_t* greys = host_greys_.Reserve(plan.Pixels());
#pragma omp parallel for num_threads(threads_) schedule(static)
    for (int row = 0; row < working.height; ++row) {
      ReadGreys(image, working, row, BestInstructionSet(), greys + row * working.width);
    }
    queue_.Upload<std::uint16_t>({greys, plan.Pixels()}, greys_);
    const Groups bands = BandGroups(plan);
    queue_.Reserve(sums_, plan.IntegralSize());
    queue_.Reserve(band_sums_, BandSumCount(plan));
    Launch(sum_rows_, {working.height, 1}, plan, greys_);
    Launch(sum_bands_, bands, plan, band_sums_);
    Launch(sum_columns_, bands, plan, band_sums_);
  }

  // Returns how many there are, which may be more than were stored.
  int FindPeaks(const Plan& plan, int capacity) {
    int count = 0;
    queue_.Upload<int>({&count, 1}, count_);
    for (const int i : {0, 1}) queue_.Reserve(responses_[i], plan.Responses(i));
    queue_.Reserve(peaks_, capacity);
    for (const Octave& octave : plan.Octaves()) {
      const opencl::Buffer<float>& responses = responses_[octave.index % 2];
      Launch(respond_, ResponseGroups(octave), plan, octave, plan.Finer(octave),
             responses_[1 - octave.index % 2], responses);
      Launch(find_peaks_, SearchGroups(octave), plan, octave, responses,
             static_cast<float>(options_.hessian_threshold), peaks_, capacity, count_);
    }
    queue_.Download<int>(count_, {&count, 1});
    return count;
  }

  void Describe(const Plan& plan, float upright_angle, Features& features) {
    const int count = static_cast<int>(host_peaks_.size());
    const auto descriptors = Resize<SurfDescriptor>(features, count, options_.max_features);
    if (count == 0) return;
    queue_.Upload<Peak>(host_peaks_, peaks_);
    Launch(describe_, {count, 1}, plan, peaks_, options_.upright ? 1 : 0, upright_angle, angles_,
           descriptors_);
    host_angles_.resize(count);
    queue_.Download<float>(angles_, host_angles_);
    queue_.Download(descriptors_, descriptors);
    for (int i = 0; i < count; ++i)
      features.keypoints[i] = plan.ToKeypoint(host_peaks_[i], host_angles_[i]);
  }

  FeatureOptions options_;
  int threads_;
  opencl::Queue queue_;
  opencl::Kernel sum_rows_;
  opencl::Kernel sum_bands_;
  opencl::Kernel sum_columns_;
  opencl::Kernel respond_;
  opencl::Kernel find_peaks_;
  opencl::Kernel describe_;

  LargeScratch<std::uint16_t> host_greys_;
  std::vector<Peak> host_peaks_;
  std::vector<float> host_angles_;
  opencl::Buffer<std::uint16_t> greys_;
  opencl::Buffer<std::uint32_t> sums_;
  opencl::Buffer<std::uint32_t> band_sums_;
  std::array<opencl::Buffer<float>, 2> responses_;  // Octaves take turns.
  opencl::Buffer<int> count_;
  opencl::Buffer<Peak> peaks_;
  opencl::Buffer<float> angles_;
  opencl::Buffer<SurfDescriptor> descriptors_;
};

}  // namespace

std::unique_ptr<Extractor> MakeOpenClExtractor(const FeatureOptions& options, int device,
                                               int threads) {
  return std::make_unique<OpenClExtractor>(options, opencl::Program::For(device, kOpenClSurfSource),
                                           threads);
}

}  // namespace tiepoint::surf
