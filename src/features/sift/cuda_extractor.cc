#include <algorithm>
#include <cstring>
#include <optional>

#include "features/sift/cuda.h"
#include "gpu/runtime.h"

namespace tiepoint::sift {
namespace {

// One core copies more slowly than the bus does.
constexpr int kMostCopyThreads = 4;
// Pinning memory takes longer than filling it several times.
constexpr std::size_t kMostStagedBytes = std::size_t{4} << 20;

class CudaExtractor final : public Extractor {
 public:
  CudaExtractor(const SiftOptions& options, int device, int threads)
      : options_(options),
        threads_(std::min(threads, kMostCopyThreads)),
        taps_(LevelTaps(options)),
        stream_(device),
        side_stream_(device) {
    const std::size_t cap = options.max_features;
    lists_.counters = counters_.Reserve(1);
    lists_.max_features = options.max_features;
    lists_.ranked = ranked_.Reserve(cap);
    lists_.orientations = orientations_.Reserve(cap);
    lists_.sources = sources_.Reserve(cap);
    lists_.keypoints = keypoints_.Reserve(cap);
    lists_.descriptors = descriptors_.Reserve(cap);
    host_totals_.Reserve(1);
    host_keypoints_.Reserve(cap);
    host_descriptors_.Reserve(cap);
  }

 private:
  void ExtractChecked(const ImageView& image, Features& features) override {
    const ScaleSpace space = PlanScaleSpace(options_, image.width, image.height);
    int count = 0;
    if (space.octave_count > 0) {
      stream_.MakeDeviceCurrent();
      const ImageView uploaded = Upload(image);
      const Totals totals = FindFeatures(uploaded, space, ExpectedExtrema(space));
      const bool overflowed = totals.candidates > lists_.capacity;
      count = (overflowed ? FindFeatures(uploaded, space, totals.candidates) : totals).features;
    }
    features.keypoints.reserve(options_.max_features);
    features.descriptors.reserve(options_.max_features);
    features.keypoints.assign(host_keypoints_.data(), host_keypoints_.data() + count);
    features.descriptors.assign(host_descriptors_.data(), host_descriptors_.data() + count);
  }

  // In slices, so that one crosses the bus while the next is copied into pinned memory.
  ImageView Upload(const ImageView& image) {
    const std::size_t slice_bytes = std::size_t{1} << (threads_ > 1 ? 20 : 19);
    const std::size_t row_bytes = image.width * BytesPerPixel(image.format);
    std::uint8_t* uploaded = pixels_.Reserve(row_bytes * image.height);
    const int slice_rows = static_cast<int>(DivideRoundingUp(slice_bytes, row_bytes));
    const int staged_rows =
        std::min<int>(image.height, kMostStagedBytes / slice_bytes * slice_rows);
    std::uint8_t* staging = host_pixels_.Reserve(row_bytes * staged_rows);
    for (int top = 0; top < image.height; top += slice_rows) {
      if (top > 0 && top % staged_rows == 0) stream_.Synchronize();
      std::uint8_t* staged = staging + top % staged_rows * row_bytes;
      const auto* from = static_cast<const std::uint8_t*>(image.data) + top * image.pitch_bytes;
      const int rows = std::min(slice_rows, image.height - top);
#pragma omp parallel for num_threads(threads_) schedule(static)
      for (int y = 0; y < rows; ++y) {
        std::memcpy(staged + y * row_bytes, from + y * image.pitch_bytes, row_bytes);
      }
      stream_.Copy(uploaded + top * row_bytes, staged, rows * row_bytes);
    }
    return {uploaded, image.width, image.height, row_bytes, image.format};
  }

  // Leaves the features in the host buffers. They are incomplete if the candidates did not fit.
  Totals FindFeatures(const ImageView& image, ScaleSpace space, std::size_t capacity) {
    const auto recorded_for = std::tuple(image.data, image.width, image.height, image.format);
    if (!graph_ || recorded_for != recorded_for_ || capacity > candidates_.capacity()) {
      graph_.reset();
      space.storage = pyramid_.Reserve(space.storage_size);
      lists_.candidates = candidates_.Reserve(capacity);
      lists_.extrema = extrema_.Reserve(candidates_.capacity());
      lists_.binned = binned_.Reserve(candidates_.capacity());
      lists_.capacity = static_cast<int>(candidates_.capacity());
      graph_.emplace(stream_, [&] { QueueKernels(image, space); });
      recorded_for_ = recorded_for;
    }
    graph_->Launch(stream_);
    stream_.Synchronize();
    return *host_totals_.data();
  }

  void QueueKernels(const ImageView& image, const ScaleSpace& space) const {
    stream_.Zero(lists_.counters, 1);
    LaunchPyramid(image, space, taps_, stream_, side_stream_);
    LaunchDetection(space, Thresholds(options_), lists_, stream_.get());
    LaunchRanking(lists_, stream_.get());
    LaunchDescription(space, options_, lists_, stream_.get());
    stream_.Copy<Totals>(host_totals_.data(), lists_.counters, 1);
    stream_.Copy(host_keypoints_.data(), lists_.keypoints, options_.max_features);
    stream_.Copy(host_descriptors_.data(), lists_.descriptors, options_.max_features);
  }

  SiftOptions options_;
  int threads_;
  std::vector<Taps> taps_;
  gpu::Stream stream_;
  gpu::Stream side_stream_;
  Lists lists_{};
  std::optional<gpu::Graph> graph_;  // Some forty launches would cost more than a small image.
  std::tuple<const void*, int, int, PixelFormat> recorded_for_;

  gpu::PinnedBuffer<std::uint8_t> host_pixels_;
  gpu::DeviceBuffer<std::uint8_t> pixels_;
  gpu::DeviceBuffer<float> pyramid_;
  gpu::DeviceBuffer<Counters> counters_;
  gpu::DeviceBuffer<Candidate> candidates_;
  gpu::DeviceBuffer<Extremum> extrema_;
  gpu::DeviceBuffer<Extremum> binned_;
  gpu::DeviceBuffer<Extremum> ranked_;
  gpu::DeviceBuffer<Orientations> orientations_;
  gpu::DeviceBuffer<FeatureSource> sources_;
  gpu::DeviceBuffer<Keypoint> keypoints_;
  gpu::DeviceBuffer<Descriptor> descriptors_;
  gpu::PinnedBuffer<Totals> host_totals_;
  gpu::PinnedBuffer<Keypoint> host_keypoints_;
  gpu::PinnedBuffer<Descriptor> host_descriptors_;
};

}  // namespace

std::unique_ptr<Extractor> MakeCudaExtractor(const SiftOptions& options, int device, int threads) {
  return std::make_unique<CudaExtractor>(options, device, threads);
}

}  // namespace tiepoint::sift
