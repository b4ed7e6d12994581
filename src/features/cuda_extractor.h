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

// The host's side of any feature type on CUDA: one upload, one recorded graph and one wait.
template <class Extremum, class Descriptor>
class CudaExtractor : public Extractor {
 public:
  CudaExtractor(const FeatureOptions& options, int device, int threads)
      : options_(options), stream_(device), uploader_(threads), mask_uploader_(threads) {
    counters_.Reserve(1);
    ranked_.Reserve(options.max_features);
    // These two are copied whole, however few features there are.
    stream_.Zero(keypoints_.Reserve(options.max_features), options.max_features);
    stream_.Zero(descriptors_.Reserve(options.max_features), options.max_features);
    host_totals_.Reserve(1);
    host_keypoints_.Reserve(options.max_features);
    host_descriptors_.Reserve(options.max_features);
  }

 protected:
  using Launcher = std::function<void(const gpu::Stream&)>;

  const FeatureOptions& options() const { return options_; }

 private:
  // 0 if the image is too small to have any.
  virtual std::size_t ExpectedCandidates(const ImageView& image) const = 0;

  // Reserves the rest of the memory, and returns what queues the kernels. `image` is on the device.
  virtual Launcher Prepare(const ImageView& image,
                           const RankedLists<Extremum, Descriptor>& lists) = 0;

  void ExtractChecked(const ImageView& image, const Framing& framing, Features& features) final {
    int count = 0;
    if (const std::size_t expected = ExpectedCandidates(image); expected > 0) {
      stream_.MakeDeviceCurrent();
      const ImageView uploaded = uploader_.Upload(image, stream_);
      const Framing on_device{
          framing.mask.data != nullptr ? mask_uploader_.Upload(framing.mask, stream_) : ImageView{},
          options_.upright ? framing.upright_angle : 0};
      const Totals totals = FindFeatures(uploaded, on_device, expected);
      const std::size_t needed = std::max(totals.candidates, totals.extrema);
      count = (needed > extrema_.capacity() ? FindFeatures(uploaded, on_device, needed) : totals)
                  .features;
    }
    const auto descriptors = Resize<Descriptor>(features, count, options_.max_features);
    std::copy_n(host_keypoints_.data(), count, features.keypoints.data());
    std::copy_n(host_descriptors_.data(), count, descriptors.data());
  }

  // Leaves the features in the host buffers. They are incomplete if the candidates did not fit.
  Totals FindFeatures(const ImageView& image, const Framing& framing, std::size_t capacity) {
    const auto recorded_for = std::tuple(image.data, image.width, image.height, image.format,
                                         framing.mask.data, framing.upright_angle);
    if (!graph_ || recorded_for != recorded_for_ || capacity > extrema_.capacity()) {
      Record(image, framing, std::max(capacity, extrema_.capacity()));
      recorded_for_ = recorded_for;
    }
    graph_->Launch(stream_);
    stream_.Synchronize();
    return *host_totals_.data();
  }

  void Record(const ImageView& image, const Framing& framing, std::size_t capacity) {
    graph_.reset();
    const int cap = options_.max_features;
    const Launcher launch =
        Prepare(image, {framing, counters_.data(), static_cast<int>(capacity),
                        extrema_.Reserve(capacity), binned_.Reserve(capacity), cap, ranked_.data(),
                        keypoints_.data(), descriptors_.data()});
    graph_ = std::make_unique<gpu::Graph>(stream_, [&] {
      stream_.Zero(counters_.data(), 1);
      launch(stream_);
      stream_.Copy<Totals>(host_totals_.data(), counters_.data(), 1);
      stream_.Copy(host_keypoints_.data(), keypoints_.data(), cap);
      stream_.Copy(host_descriptors_.data(), descriptors_.data(), cap);
    });
  }

  FeatureOptions options_;
  gpu::Stream stream_;
  PixelUploader uploader_;
  PixelUploader mask_uploader_;
  std::unique_ptr<gpu::Graph> graph_;  // Dozens of launches would cost more than a small image.
  std::tuple<const void*, int, int, PixelFormat, const void*, float> recorded_for_;

  gpu::DeviceBuffer<Counters> counters_;
  gpu::DeviceBuffer<Extremum> extrema_;
  gpu::DeviceBuffer<Extremum> binned_;
  gpu::DeviceBuffer<Extremum> ranked_;
  gpu::DeviceBuffer<Keypoint> keypoints_;
  gpu::DeviceBuffer<Descriptor> descriptors_;
  gpu::PinnedBuffer<Totals> host_totals_;
  gpu::PinnedBuffer<Keypoint> host_keypoints_;
  gpu::PinnedBuffer<Descriptor> host_descriptors_;
};

}  // namespace tiepoint
