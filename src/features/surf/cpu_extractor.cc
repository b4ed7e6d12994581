#include <omp.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/large_buffer.h"
#include "features/ranking.h"
#include "features/surf/back_ends.h"
#include "features/surf/plan.h"

namespace tiepoint::surf {
namespace {

constexpr int kRingRows = 3;
constexpr int kBandsPerThread = 4;

// One thread's.
struct Scratch {
  std::vector<std::uint16_t> greys;
  std::vector<std::uint32_t> columns;  // Three rows: each filter, applied down the columns.
  std::vector<float> responses;        // For each layer, a ring of the last three rows.
  std::vector<std::uint8_t> flags;
  std::vector<Peak> peaks;
};

// The second half of HessianAt(). A constant step lets the compiler load whole vectors.
template <int kStep>
TIEPOINT_INLINE void RespondAlong(const std::uint32_t* columns, int step, int pitch, int lobe,
                                  Samples along, float* responses) {
  for (int column = along.first; column <= along.last; ++column) {
    const std::uint32_t* at = columns + std::ptrdiff_t{column} * (kStep > 0 ? kStep : step);
    responses[column] = Response(
        {ThreeLobes(at, 1, lobe), Breadth(at + pitch, 1, lobe), TwoLobes(at + 2 * pitch, 1, lobe)},
        lobe);
  }
}

// Finds the peaks of some rows of an octave, keeping only the responses that they need.
class BandSearch {
 public:
  BandSearch(const Integral& image, const Octave& octave, float threshold, Scratch& scratch)
      : image_(image), octave_(octave), threshold_(threshold), scratch_(scratch) {}

  TIEPOINT_INLINE void Run(int top, int bottom) const {
    for (int row = Max(top - 1, 0); row <= bottom; ++row) {
      for (int layer = 0; layer < octave_.layers; ++layer) Respond(row, layer);
      for (int layer = 1; layer + 1 < octave_.layers && row > top; ++layer) Search(row - 1, layer);
    }
  }

 private:
  TIEPOINT_INLINE float* RowOf(int row, int layer) const {
    return &scratch_.responses[(layer * kRingRows + row % kRingRows) * octave_.columns];
  }

  TIEPOINT_INLINE void Respond(int row, int layer) const {
    if (!Samples(image_.height, octave_, FilterMargin(octave_, layer)).Has(row)) return;
    const Samples along(image_.width, octave_, FilterMargin(octave_, layer));
    const std::uint32_t* corners = CornerOf(image_, octave_, 0, row);
    const int lobe = LobeOf(octave_, layer);
    const std::ptrdiff_t pitch = image_.pitch;
    const int width = image_.width;
    std::uint32_t* columns = scratch_.columns.data();
#pragma omp simd
    for (std::ptrdiff_t x = 0; x <= width; ++x) {
      columns[x] = Breadth(corners + x, pitch, lobe);
      columns[pitch + x] = ThreeLobes(corners + x, pitch, lobe);
      columns[2 * pitch + x] = TwoLobes(corners + x, pitch, lobe);
    }
    float* out = RowOf(row, layer);
    if (octave_.step == 1) return RespondAlong<1>(columns, 1, image_.pitch, lobe, along, out);
    if (octave_.step == 2) return RespondAlong<2>(columns, 2, image_.pitch, lobe, along, out);
    RespondAlong<0>(columns, octave_.step, image_.pitch, lobe, along, out);
  }

  TIEPOINT_INLINE void Search(int row, int layer) const {
    if (!Samples(image_.height, octave_, SearchMargin(octave_, layer)).Has(row)) return;
    const Samples along(image_.width, octave_, SearchMargin(octave_, layer));
    const float* responses = RowOf(row, layer);
    const Strides to{RowOf(row - 1, layer) - responses, RowOf(row + 1, layer) - responses,
                     RowOf(row, layer + 1) - responses};
    const float threshold = threshold_;
    std::uint8_t* flags = scratch_.flags.data();
#pragma omp simd
    for (int column = along.first; column <= along.last; ++column) {
      flags[column] = TopsItsLayer(responses + column, to, threshold) ? 1 : 0;
    }
    for (int column = along.first; column <= along.last; ++column) {
      const void* next = std::memchr(flags + column, 1, along.last + 1 - column);
      if (next == nullptr) break;
      column = static_cast<int>(static_cast<const std::uint8_t*>(next) - flags);
      Peak peak;
      if (FindPeak(image_, octave_, column, row, layer, responses + column, to, &peak)) {
        scratch_.peaks.push_back(peak);
      }
    }
  }

  Integral image_;
  Octave octave_;
  float threshold_;
  Scratch& scratch_;
};

TIEPOINT_INLINE float Orient(Integral image, Peak peak) {
  std::array<Gradient, kOrientationSamples> samples;
  std::array<int, kOrientationSamples> sample_bins;
  for (int i = 0; i < kOrientationSamples; ++i) {
    const Gradient sample = OrientationSample(image, peak, i);
    samples[i] = {sample.x, sample.y};
    sample_bins[i] = AngleBin(sample);
  }
  std::array<Gradient, kAngleBins> bins{};
  for (int i = 0; i < kOrientationSamples; ++i) {
    bins[sample_bins[i]].x += samples[i].x;
    bins[sample_bins[i]].y += samples[i].y;
  }
  std::array<Gradient, kAngleBins> windows;
  for (int i = 0; i < kAngleBins; ++i) windows[i] = WindowSum(bins.data(), i);
  return DominantAngle(windows.data());
}

TIEPOINT_INLINE void Describe(Integral image, Peak peak, float angle, SurfDescriptor& descriptor) {
  const Gradient axis{std::cos(angle), std::sin(angle)};
  std::array<Gradient, kDescriptorSamples> samples;
  for (int i = 0; i < kDescriptorSamples; ++i) {
    const Gradient sample = DescriptorSample(image, peak, axis, i);
    samples[i] = {sample.x, sample.y};
  }
  std::array<float, kElements> elements;
  for (int region = 0; region < kElements / 4; ++region)
    SumRegion(samples.data(), region, elements.data());
  const float factor = NormalizingFactor(elements.data());
  for (int i = 0; i < kElements; ++i) descriptor.values[i] = ToByte(factor * elements[i]);
  descriptor.laplacian_sign = static_cast<std::int8_t>(peak.laplacian_sign);
}

class CpuExtractor final : public Extractor {
 public:
  CpuExtractor(const FeatureOptions& options, int threads, InstructionSet set)
      : options_(options), set_(set), scratch_(threads) {}

 private:
  void ExtractChecked(const ImageView& image, const Framing& framing, Features& features) override {
    Plan plan(options_, image.width, image.height);
    threads_ = plan.Pixels() < kLeastSharedPixels ? 1 : static_cast<int>(scratch_.size());
    peaks_.clear();
    if (plan.octave_count > 0) {
      Reserve(plan);
      Integrate(image, plan);
      FindPeaks(plan);
      SelectPeaks(plan, framing, options_.max_features, peaks_);
    }
    const auto descriptors = Resize<SurfDescriptor>(features, peaks_.size(), options_.max_features);
    DescribeAll(plan, framing.upright_angle, features.keypoints, descriptors);
  }

  void Reserve(Plan& plan) {
    plan.integral.sums = sums_.Reserve(plan.IntegralSize());
    peaks_.reserve(plan.ExpectedPeaks());
    for (Scratch& own : scratch_) {
      own.greys.resize(plan.working.width);
      own.columns.resize(3 * plan.integral.pitch);
      own.responses.resize(options_.intervals * kRingRows * plan.octaves[0].columns);
      own.flags.resize(plan.octaves[0].columns);
      own.peaks.clear();
      own.peaks.reserve(plan.ExpectedPeaks());
    }
  }

  void Integrate(const ImageView& image, const Plan& plan) {
    const Integral integral = plan.integral;
    std::fill_n(integral.sums, integral.width + 1, 0);
#pragma omp parallel for num_threads(threads_) schedule(static)
    for (int row = 0; row < integral.height; ++row) {
      std::uint16_t* greys = scratch_[omp_get_thread_num()].greys.data();
      ReadGreys(image, plan.working, row, set_, greys);
      std::uint32_t* sums = integral.sums + (row + 1) * integral.pitch;
      std::uint32_t sum = sums[0] = 0;
      for (int x = 0; x < integral.width; ++x) sums[x + 1] = sum += greys[x];
    }
    Vectorized(set_, [integral] {
      for (int row = 1; row < integral.height; ++row) {
        std::uint32_t* sums = integral.sums + row * integral.pitch;
#pragma omp simd
        for (int x = 0; x <= integral.width; ++x) sums[x + integral.pitch] += sums[x];
      }
    });
  }

  void FindPeaks(const Plan& plan) {
    const int bands = threads_ == 1 ? 1 : kBandsPerThread * threads_;
#pragma omp parallel for num_threads(threads_) schedule(dynamic)
    for (int task = 0; task < plan.octave_count * bands; ++task) {
      const Octave& octave = plan.octaves[task / bands];
      const int band = task % bands;
      const BandSearch search(plan.integral, octave, static_cast<float>(options_.hessian_threshold),
                              scratch_[omp_get_thread_num()]);
      Vectorized(set_,
                 [&] { search.Run(octave.rows * band / bands, octave.rows * (band + 1) / bands); });
    }
    for (const Scratch& own : scratch_)
      peaks_.insert(peaks_.end(), own.peaks.begin(), own.peaks.end());
  }

  void DescribeAll(const Plan& plan, float upright_angle, std::span<Keypoint> keypoints,
                   std::span<SurfDescriptor> descriptors) {
    // From the top down, so that neighbours find the integral in the cache.
    order_.reserve(options_.max_features);
    order_.clear();
    for (std::size_t i = 0; i < peaks_.size(); ++i) order_.emplace_back(peaks_[i].y, i);
    std::ranges::sort(order_);
#pragma omp parallel for num_threads(threads_) schedule(dynamic, 64)
    for (std::size_t next = 0; next < order_.size(); ++next) {
      const std::size_t i = order_[next].second;
      Vectorized(set_, [&] {
        const float angle = options_.upright ? upright_angle : Orient(plan.integral, peaks_[i]);
        keypoints[i] = plan.ToKeypoint(peaks_[i], angle);
        Describe(plan.integral, peaks_[i], angle, descriptors[i]);
      });
    }
  }

  FeatureOptions options_;
  InstructionSet set_;
  int threads_ = 1;
  LargeScratch<std::uint32_t> sums_;
  std::vector<Scratch> scratch_;
  std::vector<Peak> peaks_;
  std::vector<std::pair<float, std::size_t>> order_;
};

}  // namespace

std::unique_ptr<Extractor> MakeCpuExtractor(const FeatureOptions& options, int threads,
                                            InstructionSet set) {
  return std::make_unique<CpuExtractor>(options, threads, set);
}

}  // namespace tiepoint::surf
