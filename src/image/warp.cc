// A row of samples is made in two passes. The first interpolates the knots into offsets and
// weights, and the compiler vectorises it. The second gathers the pixels, and blends all channels
// at once.

#include "image/warp.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "base/inline.h"

namespace tiepoint {
namespace {

// Between knots this close, linear interpolation is off by about 8 / f pixels for the focal length
// f.
constexpr int kSamplesBetweenKnots = 8;
constexpr int kWarpWeightOne = 256;

// Where a row of samples falls along one axis of the source.
struct SamplesAlongAxis {
  explicit SamplesAlongAxis(std::size_t count) : first(count), weight_of_second(count) {}

  // Sets the samples from one knot up to the next.
  void SetRun(std::size_t start, float from, float to, int side) {
    const float step = (to - from) / kSamplesBetweenKnots;
    const auto last = static_cast<float>(side - 1);
    const int last_first = side - 2;
    int* firsts = &first[start];
    int* weights = &weight_of_second[start];
#pragma omp simd
    for (int i = 0; i < kSamplesBetweenKnots; ++i) {
      const float position = Clamp(from + step * static_cast<float>(i), 0.0F, last);
      // NOLINTNEXTLINE(bugprone-incorrect-roundings): The position is not negative.
      const int fixed = static_cast<int>(position * kWarpWeightOne + 0.5F);
      const int whole = std::min(fixed >> 8, last_first);
      firsts[i] = whole;
      weights[i] = fixed - whole * kWarpWeightOne;
    }
  }

  // This is the first of the two pixels between which each sample lies.
  std::vector<int> first;
  std::vector<int> weight_of_second;
};

// The channels of one pixel, as 16-bit fields of an integer, so that one product weighs them all.
using SpreadPixel = std::uint64_t;
constexpr SpreadPixel kLowBytesOfFields = 0x00FF'00FF'00FF;
// In this order of the fields, one shift spreads the channels.
constexpr std::array kFieldShiftOfChannel{0, 32, 16};

// Returns a pixel and its right neighbour, and reads no byte beyond them.
template <int kChannels>
std::pair<SpreadPixel, SpreadPixel> SpreadTwoPixels(const std::uint8_t* pixel) {
  if constexpr (kChannels == 1) return {pixel[0], pixel[1]};
  std::uint32_t left = 0;
  std::uint32_t right = 0;
  std::memcpy(&left, pixel, sizeof left);
  std::memcpy(&right, pixel + 2, sizeof right);
  const auto spread = [](SpreadPixel bytes) { return (bytes | bytes << 24) & kLowBytesOfFields; };
  return {spread(left & 0xFF'FFFF), spread(right >> 8)};
}

SpreadPixel BlendPixels(SpreadPixel first, SpreadPixel second, int weight_of_second) {
  constexpr SpreadPixel kHalves = 0x0080'0080'0080;
  return (first * kWarpWeightOne + (second - first) * weight_of_second + kHalves) >> 8 &
         kLowBytesOfFields;
}

}  // namespace

ImageWarp::ImageWarp(int width, int height, int samples_per_side,
                     const std::function<Position(Position)>& source_of)
    : width_(width),
      samples_per_side_(samples_per_side),
      knots_per_row_(std::size_t{1} * width * samples_per_side / kSamplesBetweenKnots + 2) {
  const std::size_t rows = std::size_t{1} * height * samples_per_side / kSamplesBetweenKnots + 2;
  const auto position_of = [&](std::size_t knot) {
    return (knot * kSamplesBetweenKnots + 0.5) / samples_per_side;
  };
  knots_.reserve(rows * knots_per_row_);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < knots_per_row_; ++column) {
      const auto [x, y] = source_of({position_of(column), position_of(row)});
      // A knot beyond the border may lie where the map has no finite value.
      const auto bounded = [](double value) {
        return static_cast<float>(std::fmin(std::fmax(value - 0.5, -1e7), 1e7));
      };
      knots_.push_back({bounded(x), bounded(y)});
    }
  }
}

template <int kChannels>
void ImageWarp::WarpRowOfChannels(const std::uint8_t* source, int source_width, int source_height,
                                  int y, std::uint8_t* row) const {
  if (source_width < 2 || source_height < 2) Fail("it is too small to be resampled");
  const std::size_t pitch = std::size_t{kChannels} * source_width;
  SamplesAlongAxis xs((knots_per_row_ - 1) * kSamplesBetweenKnots);
  SamplesAlongAxis ys(xs.first.size());
  const auto sample = [source, pitch, x = xs.first.data(), x_weight = xs.weight_of_second.data(),
                       row_of = ys.first.data(),
                       y_weight = ys.weight_of_second.data()](std::size_t i) {
    const std::uint8_t* pixel = source + row_of[i] * pitch + std::size_t{kChannels} * x[i];
    const auto [top_left, top_right] = SpreadTwoPixels<kChannels>(pixel);
    const auto [bottom_left, bottom_right] = SpreadTwoPixels<kChannels>(pixel + pitch);
    return BlendPixels(BlendPixels(top_left, top_right, x_weight[i]),
                       BlendPixels(bottom_left, bottom_right, x_weight[i]), y_weight[i]);
  };
  const int side = samples_per_side_;
  const std::size_t width = width_;
  std::vector<std::uint32_t> sums(side > 1 ? kChannels * width : 0);
  for (int sample_y = y * side; sample_y < (y + 1) * side; ++sample_y) {
    const std::array<float, 2>* above = &knots_[sample_y / kSamplesBetweenKnots * knots_per_row_];
    const float share = static_cast<float>(sample_y % kSamplesBetweenKnots) / kSamplesBetweenKnots;
    const auto knot = [&](std::size_t i, int axis) {
      return above[i][axis] + share * (above[i + knots_per_row_][axis] - above[i][axis]);
    };
    for (std::size_t i = 0; i + 1 < knots_per_row_; ++i) {
      xs.SetRun(i * kSamplesBetweenKnots, knot(i, 0), knot(i + 1, 0), source_width);
      ys.SetRun(i * kSamplesBetweenKnots, knot(i, 1), knot(i + 1, 1), source_height);
    }
    for (std::size_t x = 0; side == 1 && x < width; ++x) {
      const SpreadPixel pixel = sample(x);
      for (int c = 0; c < kChannels; ++c)
        row[kChannels * x + c] = pixel >> kFieldShiftOfChannel[c] & 0xFF;
    }
    for (std::size_t x = 0; side > 1 && x < width; ++x) {
      for (std::size_t i = x * side; i < (x + 1) * side; ++i) {
        const SpreadPixel pixel = sample(i);
        for (int c = 0; c < kChannels; ++c)
          sums[kChannels * x + c] += pixel >> kFieldShiftOfChannel[c] & 0xFF;
      }
    }
  }
  const std::uint32_t count = side * side;
  for (std::size_t i = 0; i < sums.size(); ++i) row[i] = (sums[i] + count / 2) / count;
}

void ImageWarp::WarpRow(const ColourImage& source, int y, std::uint8_t* rgb) const {
  WarpRowOfChannels<3>(reinterpret_cast<const std::uint8_t*>(source.pixels.get()), source.width,
                       source.height, y, rgb);
}

void ImageWarp::WarpRow(const GreyImage& source, int y, std::uint8_t* grey) const {
  WarpRowOfChannels<1>(source.Row(0), source.width(), source.height(), y, grey);
}

}  // namespace tiepoint
