// SIFT's extractor on the CPU. It finds the extrema, ranks them, and orients and describes those
// that it keeps.

#include <algorithm>
#include <numeric>
#include <tuple>

#include "base/large_buffer.h"
#include "features/ranking.h"
#include "features/sift/cpu.h"
#include "features/working_size.h"

namespace tiepoint::sift {
namespace {

// The radii, in sigmas, within which pixels are prefetched. They are about what orientation and
// description read.
constexpr float kOrientationPrefetchRadiusSigmas = 5;
constexpr float kDescriptorPrefetchRadiusSigmas = 9;
// Extrema are visited from left to right in bands of this height, about that of a descriptor.
constexpr int kRowsPerBandOfExtrema = 64;

class CpuSiftExtractor final : public Extractor {
 public:
  CpuSiftExtractor(const FeatureOptions& options, CpuExecutionOptions cpu)
      : options_(options),
        cpu_options_(cpu),
        level_blur_kernels_(LevelBlurKernels(options)),
        scratch_per_thread_(cpu.threads) {
    orientations_.reserve(options.max_features);
    extremum_of_feature_.reserve(options.max_features);
    memory_order_.reserve(options.max_features);
  }

 private:
  void ExtractFromValidatedImage(const ImageView& image, const KeypointConstraints& constraints,
                                 Features& features) override {
    ScaleSpace space = LayOutScaleSpace(options_, image.width, image.height);
    cpu_options_.threads = space.octaves[0].size() < kMinPixelsForMultithreading
                               ? 1
                               : static_cast<int>(scratch_per_thread_.size());
    extrema_.clear();
    if (space.octave_count > 0) {
      // The storage is laid out as on the GPU. The levels that the CPU never stores take no
      // physical memory, because their pages are never touched.
      space.storage = pyramid_storage_.Reserve(space.storage_floats);
      FindVisibleExtrema(image, space, constraints, kStandardPeakThreshold, extrema_);
      if (!options_.peak_threshold) SearchDeeperIfFew(image, space, constraints);
      // Each extremum gives at least one feature, so no more than `max_features` are needed.
      KeepHighestRanked(extrema_, options_.max_features);
    }
    OrientAllExtrema(space, constraints.upright_angle, features.keypoints);
    DescribeAllKeypoints(space, features);
  }

  // Replaces `extrema` with those that pass the thresholds and the mask.
  void FindVisibleExtrema(const ImageView& image, const ScaleSpace& space,
                          const KeypointConstraints& constraints, double automatic_threshold,
                          std::vector<ScaleSpaceExtremum>& extrema) {
    FindExtrema(cpu_options_, image, space, level_blur_kernels_,
                DetectionThresholds(options_, automatic_threshold), scratch_per_thread_);
    extrema.clear();
    extrema.reserve(InitialExtremumCapacity(space));
    for (const ThreadDetectionScratch& own : scratch_per_thread_) {
      extrema.insert(extrema.end(), own.extrema.begin(), own.extrema.end());
    }
    std::erase_if(extrema, [&](const ScaleSpaceExtremum& extremum) {
      return !constraints.MaskAllows(ToKeypoint(space, extremum, 0));
    });
  }

  // Adds the extrema of a deep search, if the image needs one. That builds the pyramid again, which
  // spares all other images the cost of storing its outer levels or of refining faint candidates.
  void SearchDeeperIfFew(const ImageView& image, const ScaleSpace& space,
                         const KeypointConstraints& constraints) {
    deep_extrema_.reserve(InitialExtremumCapacity(space));
    const int count = static_cast<int>(extrema_.size());
    if (count >= PlentyOfExtrema(options_.max_features)) return;
    const DeepSearchPlan plan =
        PlanDeepSearch(space, options_.max_features, MeasureTiles(space, constraints), count);
    if (plan.enough_extrema == 0) return;
    FindVisibleExtrema(image, space, constraints, kDeepPeakThreshold, deep_extrema_);
    AppendDeepExtrema(space, plan, deep_extrema_, extrema_);
  }

  // Replaces `keypoints` with one for each orientation of each extremum, up to `max_features`.
  void OrientAllExtrema(const ScaleSpace& space, float upright_angle,
                        std::vector<Keypoint>& keypoints) {
    orientations_.assign(extrema_.size(), {1, {upright_angle, 0}});
    if (!options_.upright) {
      ForEachInMemoryOrder(
          space, extrema_.size(), kOrientationPrefetchRadiusSigmas,
          [&](std::size_t i) -> const ScaleSpaceExtremum& { return extrema_[i]; },
          [&](std::size_t i) {
            orientations_[i] =
                FindDominantOrientations(space, extrema_[i], cpu_options_.instruction_set);
          });
    }
    keypoints.clear();
    keypoints.reserve(options_.max_features);
    extremum_of_feature_.clear();
    for (std::size_t i = 0; i < extrema_.size(); ++i) {
      for (int k = 0; k < orientations_[i].count; ++k) {
        if (std::ssize(keypoints) == options_.max_features) return;
        keypoints.push_back(ToKeypoint(space, extrema_[i], orientations_[i].angles[k]));
        extremum_of_feature_.push_back(i);
      }
    }
  }

  void DescribeAllKeypoints(const ScaleSpace& space, Features& features) {
    const auto descriptors =
        ResizeFeatures<SiftDescriptor>(features, features.keypoints.size(), options_.max_features);
    const auto extremum_of = [&](std::size_t i) -> const ScaleSpaceExtremum& {
      return extrema_[extremum_of_feature_[i]];
    };
    ForEachInMemoryOrder(space, features.keypoints.size(), kDescriptorPrefetchRadiusSigmas,
                         extremum_of, [&](std::size_t i) {
                           Describe(space, extremum_of(i), features.keypoints[i].angle,
                                    options_.normalization, cpu_options_.instruction_set,
                                    descriptors[i]);
                         });
  }

  // Calls `work(i)` for each i below `count`, in the order in which the pixels around
  // `extremum_of(i)` lie in the pyramid. Those that neighbours share are then still in the cache.
  template <class ExtremumOf, class Work>
  void ForEachInMemoryOrder(const ScaleSpace& space, std::size_t count,
                            float prefetch_radius_sigmas, const ExtremumOf& extremum_of,
                            const Work& work) {
    memory_order_.resize(count);
    std::iota(memory_order_.begin(), memory_order_.end(), 0);
    std::ranges::sort(memory_order_, {}, [&](std::uint32_t i) {
      const ExtremumCandidate sample = extremum_of(i).start_sample;
      return std::tuple(sample.octave, sample.level, sample.y / kRowsPerBandOfExtrema, sample.x);
    });
#pragma omp parallel for num_threads(cpu_options_.threads) schedule(dynamic, 64)
    for (std::size_t at = 0; at < count; ++at) {
      if (at + 1 < count)
        PrefetchPixelsAround(space, extremum_of(memory_order_[at + 1]), prefetch_radius_sigmas);
      work(memory_order_[at]);
    }
  }

  FeatureOptions options_;
  CpuExecutionOptions cpu_options_;
  std::vector<SymmetricBlurKernel> level_blur_kernels_;
  GrowingScratchBuffer<float> pyramid_storage_;
  std::vector<ThreadDetectionScratch> scratch_per_thread_;
  std::vector<ScaleSpaceExtremum> extrema_;
  std::vector<ScaleSpaceExtremum> deep_extrema_;
  std::vector<DominantOrientations> orientations_;
  std::vector<std::size_t> extremum_of_feature_;
  std::vector<std::uint32_t> memory_order_;
};

}  // namespace

std::unique_ptr<Extractor> MakeCpuExtractor(const FeatureOptions& options, int threads,
                                            InstructionSet set) {
  return std::make_unique<CpuSiftExtractor>(options, CpuExecutionOptions{threads, set});
}

}  // namespace tiepoint::sift
