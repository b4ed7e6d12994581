#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <tuple>

#include "features/cuda_lists.h"
#include "features/cuda_upload.h"
#include "features/extractor.h"
#include "features/ranking.h"

namespace tiepoint {

// The host code that every feature type shares on CUDA. An image costs one upload, one launch of a
// recorded graph of kernels, and one wait. A subclass supplies the kernels.
template <class Extremum, class Descriptor>
class CudaExtractor : public Extractor {
 public:
  CudaExtractor(const FeatureOptions& options, int device, int threads)
      : options_(options), stream_(device), image_uploader_(threads), mask_uploader_(threads) {
    ranking_counters_.Reserve(1);
    ranked_extrema_.Reserve(options.max_features);
    // The keypoints and descriptors are downloaded whole, however few features there are, so their
    // unused ends must be initialised.
    stream_.Zero(keypoints_.Reserve(options.max_features), options.max_features);
    stream_.Zero(descriptors_.Reserve(options.max_features), options.max_features);
    host_list_counts_.Reserve(1);
    host_keypoints_.Reserve(options.max_features);
    host_descriptors_.Reserve(options.max_features);
  }

 protected:
  // A function that queues all the kernels for one image.
  using KernelLauncher = std::function<void(const gpu::CudaStream&)>;

  const FeatureOptions& options() const { return options_; }

 private:
  // Returns the capacity that the lists of candidates and extrema start with, or 0 if the image is
  // too small to have features.
  virtual std::size_t InitialCandidateCapacity(const ImageView& image) const = 0;

  // Reserves the device memory that the feature type needs besides `lists`, and returns the
  // function that queues its kernels. `image` points into device memory.
  virtual KernelLauncher PrepareKernels(const ImageView& image,
                                        const DeviceFeatureLists<Extremum, Descriptor>& lists) = 0;

  void ExtractFromValidatedImage(const ImageView& image, const KeypointConstraints& constraints,
                                 Features& features) final {
    int count = 0;
    if (const std::size_t expected = InitialCandidateCapacity(image); expected > 0) {
      stream_.MakeDeviceCurrent();
      const ImageView uploaded = image_uploader_.Upload(image, stream_);
      const KeypointConstraints on_device{constraints.mask.data != nullptr
                                              ? mask_uploader_.Upload(constraints.mask, stream_)
                                              : ImageView{},
                                          options_.upright ? constraints.upright_angle : 0};
      FeatureListCounts counts = FindFeatures(uploaded, on_device, expected);
      const std::size_t needed = std::max(counts.candidate_count, counts.extremum_count);
      // If the lists overflowed, the counts say how large they must be for a second run.
      if (needed > extrema_.capacity()) counts = FindFeatures(uploaded, on_device, needed);
      count = counts.feature_count;
    }
    const auto descriptors = ResizeFeatures<Descriptor>(features, count, options_.max_features);
    std::copy_n(host_keypoints_.data(), count, features.keypoints.data());
    std::copy_n(host_descriptors_.data(), count, descriptors.data());
  }

  // Runs the kernels, and leaves the features in the host buffers. They are incomplete if the
  // counts that it returns exceed the lists' capacity.
  FeatureListCounts FindFeatures(const ImageView& image, const KeypointConstraints& constraints,
                                 std::size_t capacity) {
    const auto graph_inputs = std::tuple(image.data, image.width, image.height, image.format,
                                         constraints.mask.data, constraints.upright_angle);
    if (!kernel_graph_ || graph_inputs != recorded_graph_inputs_ ||
        capacity > extrema_.capacity()) {
      RecordKernelGraph(image, constraints, std::max(capacity, extrema_.capacity()));
      recorded_graph_inputs_ = graph_inputs;
    }
    kernel_graph_->Launch(stream_);
    stream_.Synchronize();
    return *host_list_counts_.data();
  }

  // Records the graph of kernels and downloads, for lists that hold `capacity` extrema.
  void RecordKernelGraph(const ImageView& image, const KeypointConstraints& constraints,
                         std::size_t capacity) {
    kernel_graph_.reset();
    const int max_features = options_.max_features;
    // CUDA 12.0 cannot compile designated initialisers in a template.
    DeviceFeatureLists<Extremum, Descriptor> lists{};
    lists.constraints = constraints;
    lists.counters = ranking_counters_.data();
    lists.extremum_capacity = static_cast<int>(capacity);
    lists.extrema = extrema_.Reserve(capacity);
    lists.extrema_by_score_bin = extrema_by_score_bin_.Reserve(capacity);
    lists.max_features = max_features;
    lists.ranked_extrema = ranked_extrema_.data();
    lists.keypoints = keypoints_.data();
    lists.descriptors = descriptors_.data();
    const KernelLauncher launch = PrepareKernels(image, lists);
    kernel_graph_ = std::make_unique<gpu::CudaGraph>(stream_, [&] {
      stream_.Zero(ranking_counters_.data(), 1);
      launch(stream_);
      stream_.Copy<FeatureListCounts>(host_list_counts_.data(), ranking_counters_.data(), 1);
      stream_.Copy(host_keypoints_.data(), keypoints_.data(), max_features);
      stream_.Copy(host_descriptors_.data(), descriptors_.data(), max_features);
    });
  }

  FeatureOptions options_;
  gpu::CudaStream stream_;
  GpuImageUploader image_uploader_;
  GpuImageUploader mask_uploader_;
  // The recorded kernels. Dozens of separate launches would take longer than a small image does.
  std::unique_ptr<gpu::CudaGraph> kernel_graph_;
  // The addresses and values that the graph was recorded with. If one changes, it is recorded
  // again.
  std::tuple<const void*, int, int, PixelFormat, const void*, float> recorded_graph_inputs_;

  gpu::DeviceBuffer<RankingCounters> ranking_counters_;
  gpu::DeviceBuffer<Extremum> extrema_;
  gpu::DeviceBuffer<Extremum> extrema_by_score_bin_;
  gpu::DeviceBuffer<Extremum> ranked_extrema_;
  gpu::DeviceBuffer<Keypoint> keypoints_;
  gpu::DeviceBuffer<Descriptor> descriptors_;
  gpu::PinnedBuffer<FeatureListCounts> host_list_counts_;
  gpu::PinnedBuffer<Keypoint> host_keypoints_;
  gpu::PinnedBuffer<Descriptor> host_descriptors_;
};

}  // namespace tiepoint
